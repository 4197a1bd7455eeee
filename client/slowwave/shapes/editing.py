"""Finds the text in a message of any shape, and changes it in a copy of the same shape."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from slowwave.shapes.envelopes import TEXT_FIELDS, is_pair, wrapper_key
from slowwave.shapes.objects import Fields, fields_of, is_object
from slowwave.shapes.parts import TEXT_KEYS, is_text, kind_of

Path = tuple[str | int, ...]


def content_path(message: Any) -> Path:
    if is_pair(message):
        return (1,)
    fields = fields_of(message)
    if key := wrapper_key(fields):
        return (key, *content_path(fields[key]))
    texts = [name for name in TEXT_FIELDS if isinstance(fields.get(name), str)]
    return (next(filter(fields.get, ["parts", "content", *texts]), "content"),)


def value_at(node: Any, path: Path) -> Any:
    for step in path:
        node = node[step] if isinstance(step, int) else fields_of(node).get(step)
    return node


def text_paths(message: Any) -> list[Path]:
    path = content_path(message)
    return [*_text_paths(value_at(message, path), path)]


def _text_paths(node: Any, path: Path) -> Iterator[Path]:
    if node and isinstance(node, str):
        yield path
    elif isinstance(node, list | tuple):
        for place, item in enumerate(node):
            yield from _text_paths(item, (*path, place))
    elif key := _text_key(fields_of(node)):
        yield from _text_paths(value_at(node, (key,)), (*path, key))


def _text_key(part: Fields) -> str | None:
    return next(filter(part.get, TEXT_KEYS), None) if is_text(kind_of(part)) else None


def edited(node: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    step, value = path[0], edited(value_at(node, path[:1]), path[1:], new)
    if isinstance(step, int):
        return type(node)([*node[:step], value, *node[step + 1 :]])
    if isinstance(node, BaseModel):
        return node.model_copy(update={step: value})
    if isinstance(node, Mapping):
        return {**node, step: value}
    changed = copy.copy(node)
    object.__setattr__(changed, step, value)  # a dataclass may be frozen
    return changed


def with_text(message: Any, text: str) -> Any:
    """Gives text to a message that has none, such as a lone photo."""
    path = content_path(message)
    parts = _as_list(value_at(message, path))
    for place, part in enumerate(map(fields_of, parts)):
        if kind_of(part) == "user-prompt":  # Pydantic AI's holds parts of its own
            return edited(message, (*path, place, "content"), [text, *part["content"]])
    return edited(message, path, [_text_part(text, beside=parts[0]), *parts] if parts else text)


def without_text(message: Any, path: Path) -> Any:
    """Takes out the part that holds the text. Text that is no part is left empty."""
    for depth in reversed(range(1, len(path))):
        if isinstance(place := path[depth], int):
            parts = value_at(message, path[:depth])
            return edited(message, path[:depth], [*parts[:place], *parts[place + 1 :]])
    return edited(message, path, "")


def _as_list(content: Any) -> list[Any]:
    return [content] if is_object(content) else list(content or ())


def _text_part(text: str, beside: Any) -> Any:
    """Gemini's parts have no type, and those of OpenAI's Responses API have their own."""
    if not (kind := fields_of(beside).get("type")):
        return type(beside)(text=text) if isinstance(beside, BaseModel) else {"text": text}
    return {"type": "input_text" if kind in ("input_image", "input_file") else "text", "text": text}
