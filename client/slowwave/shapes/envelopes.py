"""A message as a whole: who said it, and where its content is."""

import re
from typing import Any

from slowwave.shapes.objects import Fields, as_text, fields_of, first, is_object
from slowwave.shapes.parts import CALL, RESULT, output_text

PROMPT_ROLES = ("system", "developer")
ROLES = {role: role for role in ("user", "assistant", "tool", "function", *PROMPT_ROLES)} | {
    "human": "user",
    "request": "user",
    "ai": "assistant",
    "model": "assistant",
    "response": "assistant",
}
LANGCHAIN_CLASS_SUFFIX = re.compile("message(chunk)?$")
# The Responses API's items that nobody said.
BOOKKEEPING = re.compile(
    r"^(reasoning|compaction|item_reference|mcp_(list|approval)|additional_tools"
    r"|configuration_update|current_time_reminder|tool_search_output|program)"
)
PLACEHOLDER_IDS = ("", "__fake_id__")  # Vercel's AI SDK's, and the OpenAI Agents SDK's
TEXT_FIELDS = ("text", "message")  # where some products keep what others call `content`
OWN_FIELDS = ("id", "at", "undated", "importance")  # which a caller may add to any shape


def is_pair(message: Any) -> bool:
    """LangChain takes `("user", "Hello")` for a message."""
    return isinstance(message, tuple) and len(message) == 2


def wrapper_key(message: Fields) -> str | None:
    """LangChain saves a message's fields under `data`, or under `kwargs` beside its class."""
    if "role" in message:
        return None
    return next((key for key in ("data", "kwargs") if is_object(message.get(key))), None)


def message_fields(given: Any) -> dict[str, Any]:
    """The fields of a `Message`. One that is not understood is left for validation to refuse."""
    outer = {"role": given[0], "content": given[1]} if is_pair(given) else fields_of(given)
    message = _unwrapped(outer)
    if message.get("id") in PLACEHOLDER_IDS:
        message["id"] = None
    if message.get("role") is None:
        message = _with_role(message)
    if isinstance(role := message.get("role"), str):
        message["role"] = ROLES.get(role.strip().lower(), role)
    if not message.get("content") and (content := _content_elsewhere(message)):
        message["content"] = content
    if is_object(message.get("content")):
        message["content"] = [message["content"]]
    return message


def _own_fields(message: Fields) -> dict[str, Any]:
    return {name: message[name] for name in OWN_FIELDS if name in message}


def _unwrapped(outer: Fields) -> dict[str, Any]:
    if not (key := wrapper_key(outer)):
        return dict(outer)
    own = _own_fields(outer)
    kind = outer.get("type")
    if isinstance(class_path := own.get("id"), list):
        kind, own["id"] = class_path and class_path[-1], None
    inner = fields_of(outer[key])
    return {"type": kind, **own, **{n: value for n, value in inner.items() if value is not None}}


def _with_role(message: dict[str, Any]) -> dict[str, Any]:
    kind = str(first(message, "type", "kind") or "")
    if "parts" in message:
        return _from_pydantic_ai(message) if kind else message | {"role": "user"}
    if role := ROLES.get(LANGCHAIN_CLASS_SUFFIX.sub("", kind.lower())):
        return _from_langchain(message, role)
    if BOOKKEEPING.match(kind):
        part: Fields = {"type": kind, "hidden": True}
    elif CALL.search(kind) or RESULT.search(kind):
        part = message
    else:
        return {name: value for name, value in message.items() if name != "role"}
    own = _own_fields(message)
    return own | {"role": "tool" if RESULT.search(kind) else "assistant", "content": [part]}


def _from_langchain(message: dict[str, Any], role: str) -> dict[str, Any]:
    if role == "tool":
        tool = {
            "id": message.get("tool_call_id") or "",
            "name": message.get("name") or "",
            "output": output_text(message.get("content")),
        }
        message["content"] = [{"type": "tool_result", "tool": tool}]
    return message | {"role": role}


def _from_pydantic_ai(message: dict[str, Any]) -> dict[str, Any]:
    """A request holds the system prompt, the user's prompt and tools' results, as parts."""
    own = _own_fields(message)
    parts = message["parts"]
    if not isinstance(parts, list | tuple):
        return message
    content = [inner for part in parts for inner in (_prompt_parts(fields_of(part)) or [part])]
    stamps = (fields_of(stamped).get("timestamp") for stamped in (message, *parts))
    at = own.get("at") or next(filter(None, stamps), None)
    return own | {"role": first(message, "kind", "type"), "content": content, "at": at}


def _prompt_parts(part: Fields) -> list[Any]:
    is_several = part.get("part_kind") == "user-prompt" and isinstance(part.get("content"), list)
    return part["content"] if is_several else []


def _content_elsewhere(message: Fields) -> Any:
    transcript = fields_of(message.get("audio")).get("transcript")
    texts = (text for name in TEXT_FIELDS if isinstance(text := message.get(name), str))
    return message.get("parts") or transcript or next(filter(None, texts), None)


def call_fields(given: Any) -> Any:
    """The fields of a `ToolCall`, from OpenAI's forms or LangChain's."""
    if not is_object(given):
        return given
    call = fields_of(given)
    if "args" in call:
        return {**call, "function": {"name": call.get("name"), "arguments": as_text(call["args"])}}
    return call
