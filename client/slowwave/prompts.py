"""Puts memory into a chat's messages, so that a provider's prompt cache still covers the chat."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from slowwave.blocks import GAP, without_blocks
from slowwave.messages import AnyMessage, as_fields
from slowwave.requests import PROMPT_ROLES

HISTORY_MESSAGES = 6
HISTORY_CHARS = 2_000  # of each
ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}


class Chat:
    """A caller's messages, less any memory that an earlier call put in. None is ever changed."""

    def __init__(self, messages: Iterable[AnyMessage]) -> None:
        self.given = list(messages)
        self._messages = [*map(_without_memory, self.given)]
        self._by_person = [n for n, message in enumerate(self._messages) if _is_by_person(message)]

    @property
    def query(self) -> str:
        """The last thing that a person wrote."""
        return _text(self._messages[self._by_person[-1]]) if self._by_person else ""

    @property
    def history(self) -> list[dict[str, str]]:
        """What was said just before the query."""
        earlier = self._messages[: max(self._by_person, default=0)]
        spoken = [m for m in earlier if _role(m) in ("user", "assistant") and _text(m)]
        return [
            {"role": _role(message), "content": _text(message)[:HISTORY_CHARS]}
            for message in spoken[-HISTORY_MESSAGES:]
        ]

    @property
    def is_in_tool_loop(self) -> bool:
        """Whether the model has already begun to answer the query."""
        return bool(self._by_person) and any(
            _role(message) not in PROMPT_ROLES
            for message in self._messages[self._by_person[-1] + 1 :]
        )

    def including(self, standing: str, recalled: str) -> list[Any]:
        messages = list(self._messages)
        # One that comes later in the chat is a passing reminder, and no part of the prefix.
        opening = messages[: min(self._by_person, default=len(messages))]
        system = next((n for n, m in enumerate(opening) if _role(m) in PROMPT_ROLES), None)
        if recalled and self._by_person:
            last = self._by_person[-1]
            messages[last] = _with_block(messages[last], recalled, ahead=True)
        if standing and system is not None:
            messages[system] = _with_block(messages[system], standing, ahead=False)
        elif standing and self._by_person:
            first = self._by_person[0]
            messages[first] = _with_block(messages[first], standing, ahead=True)
        return messages


def _role(message: AnyMessage) -> str:
    fields = as_fields(message)
    role = str(fields.get("role") or fields.get("type")).lower()
    return ROLES.get(role, role)


def _content(message: AnyMessage) -> str | list[Any]:
    content = as_fields(message).get(_content_key(message)) or ""
    return content if isinstance(content, str) else list(content)


def _content_key(message: AnyMessage) -> str:
    return "parts" if as_fields(message).get("parts") else "content"


def _part_fields(part: Any) -> Mapping[str, Any]:
    return {"text": part} if isinstance(part, str) else as_fields(part)


def _part_text(part: Any) -> str:
    return str(_part_fields(part).get("text") or "")


def _text(message: AnyMessage) -> str:
    content = _content(message)
    return (
        content if isinstance(content, str) else "\n".join(filter(None, map(_part_text, content)))
    )


def _is_by_person(message: AnyMessage) -> bool:
    """Anthropic and Gemini send a tool's result in the user's role."""
    if _role(message) != "user":
        return False
    return bool(_text(message)) or not any(
        part.get("type") == "tool_result"
        or part.get("functionResponse")
        or part.get("function_response")
        for part in map(_part_fields, _content(message))
    )


def _copy(original: Any, key: str, value: Any) -> Any:
    if isinstance(original, BaseModel):
        return original.model_copy(update={key: value})
    return {**original, key: value}


def _reworded(part: Any, reword: Callable[[str], str]) -> Any:
    text = reword(_part_text(part))
    return text if isinstance(part, str) else _copy(part, "text", text)


def _with_block(message: AnyMessage, block: str, *, ahead: bool) -> Any:
    def add(text: str) -> str:
        return GAP.join(filter(None, (block, text) if ahead else (text, block)))

    content = _content(message)
    if isinstance(content, str):
        content = add(content)
    elif texts := [n for n, part in enumerate(content) if _part_text(part)]:
        place = texts[0 if ahead else -1]
        content[place] = _reworded(content[place], add)
    else:
        content.insert(0, _text_part(block, beside=content[0]))
    return _copy(message, _content_key(message), content)


def _text_part(text: str, beside: Any) -> dict[str, str]:
    """Gemini's parts have no type, and those of OpenAI's Responses API have their own."""
    if not (kind := _part_fields(beside).get("type")):
        return {"text": text}
    is_responses = kind in ("input_image", "input_file")
    return {"type": "input_text" if is_responses else "text", "text": text}


def _without_memory(message: AnyMessage) -> Any:
    if _role(message) not in ("user", *PROMPT_ROLES):
        return message
    if without_blocks(text := _text(message)) == text:
        return message
    content = _content(message)
    if isinstance(content, str):
        return _copy(message, _content_key(message), without_blocks(content))
    parts = [
        _reworded(part, without_blocks) if _part_text(part) else part
        for part in content
        if not _part_text(part) or without_blocks(_part_text(part))
    ]
    return _copy(message, _content_key(message), parts)
