"""The names that logs give to their fields and columns. Where there are several, the first wins.

Derived ids depend on which field wins, so a new name goes at the end of its list.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

from slowwave_api.imports.items import Stamp

Fields = dict[str, Any]

ROLE = (
    *("role", "role_type", "sender_type", "sender", "from", "speaker", "author"),
    *("message_type", "type"),
)
TEXT = ("content", "text", "message", "value", "body", "message_text", "utterance")
CONTENT = (*TEXT, "parts", "data", "kwargs", "tool_calls", "call_id")  # in any SDK's shape
QUESTION = (
    *("question", "prompt", "user_message", "usermessage", "user_input", "query", "input"),
    *("request", "message", "human", "user", "instruction"),
)
ANSWER = (
    *("answer", "reply", "response", "assistant_message", "assistant_response", "bot_response"),
    *("ai_response", "completion", "output"),
)
REPLY = (*ANSWER, "assistant", "bot", "ai")
MEMORY = ("memory", "fact")
USER = ("user_id", "userid", "customer_id", "customerid", "user")
OBJECT_ID = ("id", "$oid", "_id", "user_id", "uuid", "email")
SESSION = ("session_id", "conversation_id", "thread_id")
OTHER_SESSION = (
    *("sessionid", "conversationid", "threadid", "chat_id", "chatid"),
    *("session", "conversation", "thread"),
)
TIME = (
    *("at", "timestamp", "created_at", "createdat", "create_time", "created", "time", "date"),
    *("ts", "datetime", "date_time", "time_stamp", "sent_at", "sentat"),
)
IS_USERS = "iscreatedbyuser"  # LibreChat's, whose `sender` is a display name

TIME_OF_DAY = re.compile(r"\d?\d:\d\d.*")
BETWEEN_WORDS = re.compile(r"[\s/-]+")


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """`User ID` is `user_id`."""
    return BETWEEN_WORDS.sub("_", name.strip().lower())


def of(content: Any) -> Fields:
    return {plain_name(n): v for n, v in content.items()} if isinstance(content, dict) else {}


def present(fields: Collection[str], names: Iterable[str]) -> str | None:
    return next((name for name in names if name in fields), None)


def filled(fields: Mapping[str, Any], names: Iterable[str]) -> str | None:
    return next((name for name in names if fields.get(name) not in (None, "")), None)


def first(fields: Mapping[str, Any], names: Iterable[str]) -> Any:
    name = filled(fields, names)
    return name and fields[name]


def stamp(fields: Mapping[str, Any], names: Iterable[str] = TIME) -> Stamp | None:
    name = filled(fields, names)
    if name == "time" and fields.get("date") and TIME_OF_DAY.fullmatch(str(fields[name]).strip()):
        return Stamp("date", f"{str(fields['date']).strip()} {fields[name].strip()}")
    return Stamp(name, fields[name]) if name else None


def identifier(fields: Mapping[str, Any], names: Iterable[str]) -> str | None:
    given = (str(fields[name]) for name in names if type(fields.get(name)) in (str, int, float))
    return next(filter(str.strip, given), None)


def user(fields: Mapping[str, Any]) -> str | None:
    """Its id, which may be inside an object, as in an export from MongoDB."""
    objects = (of(fields[name]) for name in USER if name in fields)
    inner = (identifier(each, OBJECT_ID) for each in objects)
    return (identifier(fields, USER) or next(filter(None, inner), "")).strip() or None


def exchange(fields: Collection[str]) -> tuple[str, str] | None:
    """The names of the question and of its reply, in a row that has both."""
    question, reply = present(fields, QUESTION), present(fields, REPLY)
    return (question, reply) if question and reply and "role" not in fields else None


def columns_read(header: Collection[str]) -> set[str]:
    """Empty if this is not the header of a table of messages, exchanges or memories."""
    if pair := exchange(header):
        own = {*pair}
    elif present(header, ROLE) and (text := present(header, TEXT)):
        own = {*ROLE, text, IS_USERS, "id", "name"}
    elif memory := present(header, MEMORY):
        own = {memory, "id", "uuid", "updated_at", "invalid_at", "expired_at"}
    else:
        return set()
    return {*own, *USER, *SESSION, *OTHER_SESSION, *TIME}.intersection(header)
