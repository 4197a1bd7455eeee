"""Reads conversations, in each product's shape, as OpenAI-style messages."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby
from typing import Any, NamedTuple

from slowwave_api.imports.files import Bad, Value
from slowwave_worker.errors import Invalid

Fields = dict[str, Any]

TIME_FIELDS = (
    "at",
    "timestamp",
    "created_at",
    "createdat",
    "create_time",
    "created",
    "time",
    "date",
)
SESSION_FIELDS = ("session_id", "conversation_id", "thread_id")
ROLES = {"human": "user", "ai": "assistant", "bot": "assistant", "model": "assistant"}
NOT_SAID = {"thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"}
TIME_OF_DAY = re.compile(r"\d\d:\d\d.*")
MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


class Conversation(NamedTuple):
    position: str
    id: Any
    started: Any
    messages: Iterable[Value | Bad]
    is_open_ended: bool = False  # bare messages, to which more may be appended


def _lowered(content: Any) -> Fields:
    return (
        {str(name).strip().lower(): v for name, v in content.items()}
        if isinstance(content, dict)
        else {}
    )


def _first(fields: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)


def _branch(nodes: Mapping[str, Fields], leaf: Any, parent: str) -> list[Fields]:
    """The path from the root to the message that the user kept."""
    path: dict[str, Fields] = {}
    while leaf in nodes and leaf not in path:
        path[leaf] = nodes[leaf]
        leaf = nodes[leaf].get(parent)
    return list(path.values())[::-1]


def _chatgpt_branch(conversation: Fields) -> list[Fields]:
    nodes, leaf = conversation["mapping"], conversation.get("current_node")
    if leaf not in nodes:
        sent = {id: node["message"] for id, node in nodes.items() if node.get("message")}
        leaf = max(reversed(sent), key=lambda id: sent[id].get("create_time") or 0, default=None)
    return [node["message"] for node in _branch(nodes, leaf, "parent") if node.get("message")]


def _chatgpt_message(message: Fields) -> Fields | None:
    content, role = message["content"], message["author"]["role"]
    hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    if hidden or content.get("content_type") in NOT_SAID:
        return None
    if message.get("recipient") not in (None, "all"):
        role = "tool"  # a command to a tool, which nobody said
    parts = [
        {"text": part} if isinstance(part, str) else {"type": "image", "text": part.get("text")}
        for part in content.get("parts") or [content.get("text") or content.get("result")]
        if part
    ]
    return {"id": message["id"], "role": role, "content": parts, "at": message.get("create_time")}


def _claude_branch(conversation: Fields) -> list[Fields]:
    messages: list[Fields] = conversation["chat_messages"]
    nodes = {m.get("uuid"): m for m in messages if isinstance(m, dict)}
    if not any(
        m.get("parent_message_uuid") in nodes
        for m in nodes.values()
        if m.get("parent_message_uuid")
    ):
        return messages
    leaf = conversation.get("current_leaf_message_uuid")
    return _branch(nodes, leaf if leaf in nodes else list(nodes)[-1], "parent_message_uuid")  # type: ignore[arg-type]


def _claude_message(message: Fields) -> Fields:
    parts = [part for part in message.get("content") or () if part.get("type") == "text"]
    parts = parts or [{"text": message.get("text")}]
    # Fenced, so that a pasted document is not taken for the user's own words.
    pasted = filter(
        None, (file.get("extracted_content") for file in message.get("attachments") or ())
    )
    parts += [{"text": f"```\n{text}\n```"} for text in pasted]
    parts += [{"type": file.get("file_kind") or "file"} for file in message.get("files") or ()]
    return {
        "id": message.get("uuid"),
        "role": message["sender"],
        "content": parts,
        "at": message.get("created_at"),
    }


def _openai_message(message: Any) -> Fields:
    fields = _lowered(message)
    if not fields:
        raise TypeError
    if call := fields.get("function_call"):
        fields["tool_calls"] = [{"function": call}]
    if fields.get("date") and TIME_OF_DAY.fullmatch(str(fields.get("time"))):
        fields["time"] = f"{fields['date']}T{fields['time']}"
    return fields | {"at": _first(fields, TIME_FIELDS)}


def _each(messages: Iterable[Value], read: Any) -> Iterator[Value | Bad]:
    for position, raw in messages:
        try:
            if fields := read(raw):
                role = str(fields.get("role")).strip().lower()
                yield Value(position, fields | {"role": ROLES.get(role, role)})
        except MALFORMED as error:
            yield Bad(
                position, f"has no {error}" if isinstance(error, KeyError) else "is not a message"
            )


def _conversation(value: Value) -> Iterator[Conversation | Bad]:
    position, content = value
    fields = {"messages": content} if isinstance(content, list) else _lowered(content)
    if "slowwave_format" in fields:
        raise Invalid(None, "this is a Slowwave export: use `slowwave restore`")
    if isinstance(inner := fields.get("conversations"), list):
        yield from conversations(
            Value(f"{position}, conversation {n}", c) for n, c in enumerate(inner, 1)
        )
        return
    try:
        if "mapping" in fields:
            messages, read = _chatgpt_branch(fields), _chatgpt_message
        elif "chat_messages" in fields:
            messages, read = _claude_branch(fields), _claude_message
        else:
            messages, read = fields["messages"], _openai_message
        if not isinstance(messages, list):
            raise TypeError
    except MALFORMED:
        yield Bad(
            position,
            "is neither a conversation (messages, mapping or chat_messages) nor a message (role)",
        )
        return
    numbered = (Value(f"{position}, message {n}", message) for n, message in enumerate(messages, 1))
    id = _first(fields, (*SESSION_FIELDS, "uuid", "id"))
    yield Conversation(position, id, _first(fields, TIME_FIELDS), _each(numbered, read))


def conversations(values: Iterable[Value | Bad]) -> Iterator[Conversation | Bad]:
    """A file may hold conversations, or bare messages: a run of those is one conversation."""
    run: tuple[Any] | None = None

    def run_of(value: Value | Bad) -> tuple[Any] | None:
        """The session that a bare message names. A bad line stays in the run that it interrupts."""
        nonlocal run
        fields = _lowered(value.content) if isinstance(value, Value) else {}
        if "role" in fields:
            run = (_first(fields, SESSION_FIELDS),)
        elif fields.keys() & {"messages", "mapping", "chat_messages", "conversations"}:
            run = None
        return run

    for session, group in groupby(values, run_of):
        if session:
            read = ([v] if isinstance(v, Bad) else _each([v], _openai_message) for v in group)
            yield Conversation("", session[0], None, chain.from_iterable(read), is_open_ended=True)
        else:
            for value in group:
                yield from [value] if isinstance(value, Bad) else _conversation(value)
