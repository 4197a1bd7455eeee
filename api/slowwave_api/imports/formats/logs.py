"""The logs that backends keep: a chat, a message, or a question and its reply in each record.

ShareGPT's data sets, LangChain's dumps and Zep's threads are these, under other names.
"""

from typing import Any

from slowwave_api.imports import fields
from slowwave_api.imports.fields import Fields
from slowwave_api.imports.formats.conversation import conversation, message
from slowwave_api.imports.items import Conversation, Skipped

MESSAGES = ("messages", "conversation", "chat_history", "history", "turns", "items", "contents")
SESSION = (*fields.SESSION, *fields.OTHER_SESSION)
SPOKEN = {*fields.TEXT, *fields.QUESTION, *fields.REPLY} - {*fields.USER}
# Words that logs use, and no SDK.
ROLES = {
    **dict.fromkeys(("customer", "client", "visitor"), "user"),
    **dict.fromkeys(("bot", "chatbot", "agent", "gpt", "chatgpt"), "assistant"),
    **dict.fromkeys(("observation", "function_call", "function_response"), "tool"),
}
ZEP_ROLES = ("user", "assistant", "system", "tool", "function")
TRUE = ("true", "1")


def read_chat(position: str, chat: Fields) -> Conversation | None:
    name = next((name for name in MESSAGES if isinstance(chat.get(name), list)), None)
    if not name and _is_sharegpt(chat.get("conversations")):
        name = "conversations"
    if not name:
        return None
    said = (own for own in map(fields.of, chat[name]) if _role(own) in ("user", "human"))
    users = {*filter(None, map(fields.user, said))}
    if len(users) > 1 and not fields.user(chat):
        return None  # rows of a log, not one person's chat
    whose = {"user_id": fields.user(chat) or next(iter(users), None)}
    # A log of a model's calls has the reply beside the messages that were sent.
    reply = _as_messages("assistant", fields.first(chat, fields.ANSWER) or [])
    read = conversation(position, chat | whose, [*chat[name], *reply], _message)
    return read._replace(has_reply_apart=bool(reply))


def _is_sharegpt(messages: Any) -> bool:
    return isinstance(messages, list) and any("from" in fields.of(each) for each in messages[:1])


def read_row(position: str, row: Fields) -> Conversation | None:
    if "role" not in row and "messages" in row:
        return None
    if "role" not in row and isinstance(row.get("message"), dict):
        row = row | {"message": None} | fields.of(row["message"])
    if pair := fields.exchange(row):
        return _read_exchange(position, _without(row, *pair), *(row[name] for name in pair))
    if "role" in row or (fields.present(row, fields.ROLE) and fields.present(row, fields.CONTENT)):
        return _as_row(position, [row], _without(row, fields.filled(row, fields.TEXT)))
    return None


def _read_exchange(position: str, rest: Fields, question: Any, reply: Any) -> Conversation:
    said = [*_as_messages("user", question), *_as_messages("assistant", reply)]
    if _are_messages(question):  # a whole chat, and no row of a longer one
        return conversation(position, rest, said, _message)
    when = {name: rest[name] for name in fields.TIME if name in rest}
    return _as_row(position, [fields.of(each) | when for each in said], rest)


def _as_row(position: str, said: list[Fields], rest: Fields) -> Conversation:
    """`rest` has the row's fields but those that the text was taken from."""
    messages = [*(message(position, each, _message) for each in said), *_unread(rest)]
    session = fields.identifier(rest, SESSION)
    return Conversation(session, fields.user(rest), None, messages, is_open_ended=True)


def _without(row: Fields, *names: str | None) -> Fields:
    return {name: value for name, value in row.items() if name not in names}


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and any("role" in fields.of(each) for each in value)


def _as_messages(role: str, value: Any) -> list[Any]:
    """A question or a reply is text, content parts, a message, or a list of messages."""
    listed = [value] if isinstance(value, dict) else value
    return listed if _are_messages(listed) or listed == [] else [{"role": role, "content": value}]


def _unread(rest: Fields) -> list[Skipped]:
    names = (name for name in rest if name in SPOKEN and isinstance(rest[name], str))
    return [Skipped(f"texts in the field {name}") for name in names if rest[name].strip()]


def _message(raw: Any) -> Fields:
    """Gives the role and the text their usual names. What is in them is for the message reader."""
    own = fields.of(raw)
    if not own:
        raise TypeError
    if call := own.get("function_call"):  # a derived id covers only `tool_calls`
        own["tool_calls"] = [{"function": call}]
    if role := _role(own):
        own["role"] = role
    if name := fields.filled(own, fields.TEXT) or fields.present(own, fields.TEXT):
        own["content"] = str(own[name]) if type(own[name]) in (int, float) else own[name]
    return own


def _role(message: Fields) -> str | None:
    if fields.IS_USERS in message:
        return "user" if str(message[fields.IS_USERS]).lower() in TRUE else "assistant"
    if message.get("role_type") in ZEP_ROLES:  # its `role` may be a person's name
        return str(message["role_type"])
    name = fields.filled(message, fields.ROLE)
    if name is None:
        return None
    role = str(message[name]).strip().lower()
    if name == "type" and (role not in ROLES or "call_id" in message):
        return None  # it says which SDK's shape this is
    return ROLES.get(role, role)
