"""Takes secrets out of text and metadata, in time linear in their size.

A secret is known by its own shape (`shapes`), by the syntax it stands in (`logins`), by what it is
called (`labelled`, `tables`), or by its check digit and its company (`cards`).
"""

from itertools import pairwise
from typing import Any

from slowwave_worker.language.redaction import cards, labelled, logins, shapes, tables
from slowwave_worker.language.redaction.labels import Kind, kind_of_field
from slowwave_worker.language.redaction.spans import MARK, Text, mask
from slowwave_worker.language.redaction.values import Evidence, is_secret

__all__ = ["MARK", "redact", "redact_json"]

FINDERS = (shapes.find, logins.find, labelled.find, tables.find, cards.find)
MAX_PASSES = 4
MAX_NAME_CHARS = 64


def redact(text: str) -> str:
    """The text with each secret replaced by `MARK`. Redacting it again changes nothing."""
    return _redact_after("", text)


def redact_json(value: Any, name: str = "") -> Any:
    """A JSON value without its secrets, keys included. `name` is the field that holds it."""
    name = name[-MAX_NAME_CHARS:]
    match value:
        case dict():
            return _redact_object(value, name)
        case list():
            return [
                redact_json(item, before if _is_option(before) else name)
                for before, item in pairwise(["", *value])
            ]
        case bool() | None:
            return value
    written = str(value)
    kind = kind_of_field(name)
    if kind and is_secret(written, kind, Evidence.CERTAIN):
        return MARK
    # A name says what a short value is, and nothing about the lines of a document.
    redacted = _redact_after(f"{name}: " if name and "\n" not in written else "", written)
    if redacted == written:
        return value
    return redacted if isinstance(value, str) else MARK


def _redact_after(context: str, text: str) -> str:
    # Taking a secret out can bring a label within reach of another, so look until none is left.
    for _ in range(MAX_PASSES):
        whole = Text.of(context + text)
        spans = [
            (max(start - len(context), 0), end - len(context))
            for find in FINDERS
            for start, end in find(whole)
            if end > len(context)
        ]
        masked = mask(text, spans)
        if masked == text:
            return text
        text = masked
    # Only a chain of secrets, each hiding the next, gets here. Following it would be quadratic.
    return MARK


def _is_option(item: Any) -> bool:
    """In a command's arguments, an option names the item after it: ["--password", ...]."""
    return isinstance(item, str) and item.startswith("--") and "=" not in item


def _redact_object(fields: dict[str, Any], name: str) -> dict[str, Any]:
    redacted: dict[str, Any] = {}
    for position, (key, item) in enumerate(fields.items()):
        safe_key = redact(key)
        # Two keys that were different secrets must not become one, and lose a value.
        while safe_key != key and (safe_key in redacted or safe_key in fields):
            safe_key = f"{safe_key} ({position})"
        redacted[safe_key] = redact_json(item, _name_of(safe_key, fields, name))
    return redacted


def _name_of(key: str, fields: dict[str, Any], parent: str) -> str:
    """What a field is really called, where its own key does not say."""
    if key.lower() == "value":  # {"name": "DB_PASSWORD", "value": ...}
        called = next((fields[word] for word in ("name", "Name", "key") if word in fields), parent)
        return redact(called) if isinstance(called, str) else parent
    if key.lower() in ("old", "new", "current", "number"):  # {"password": {"old": ...}}
        return parent
    if parent.endswith("s") and kind_of_field(parent) and not kind_of_field(key):
        return f"{key} {Kind.TOKEN.value}"  # {"api_keys": {"maps": ...}}
    return key
