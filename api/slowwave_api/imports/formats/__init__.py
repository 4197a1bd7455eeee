"""Finds each record's format by its fields, so that one file may hold several."""

from collections.abc import Callable, Iterable, Iterator

from slowwave_api.imports import fields
from slowwave_api.imports.fields import Fields
from slowwave_api.imports.formats import (
    chatgpt,
    claude,
    claude_code,
    librechat,
    logs,
    memories,
    open_webui,
)
from slowwave_api.imports.formats.conversation import MALFORMED
from slowwave_api.imports.items import Bad, Item, Record, Skipped
from slowwave_worker.errors import Invalid

# A reader gives None for a record that is not its own. The general ones come last.
READERS: tuple[Callable[[str, Fields], Item | None], ...] = (
    chatgpt.read,
    claude.read,
    claude_code.read,
    open_webui.read,
    librechat.read,
    memories.read,
    logs.read_row,
    logs.read_chat,
)
COLLECTIONS = (
    *("conversations", "chats", "sessions", "threads", "messages"),
    *("results", "memories", "edges", "data"),
)
UNKNOWN = "is not a conversation, a message or a memory in a format that can be imported"


def read(records: Iterable[Record | Bad | Skipped]) -> Iterator[Item]:
    for record in records:
        if isinstance(record, Record):
            yield from _in_record(record)
        else:
            yield record


def _in_record(record: Record) -> Iterator[Item]:
    outer = _fields(record)
    if "slowwave_format" in outer:
        raise Invalid(None, "this is a Slowwave export: use `slowwave restore`")
    collections = [name for name in COLLECTIONS if isinstance(outer.get(name), list)]
    item = _read(record.position, outer)
    if item or not collections:
        yield item or Bad(record.position, UNKNOWN)
        return
    for name in collections:
        for number, content in enumerate(outer[name], 1):
            inner = Record(f"{record.position}, {name} {number}", content)
            own = _fields(inner)
            if not fields.user(own):
                own["user_id"] = fields.user(outer)
            yield _read(inner.position, own) or Bad(inner.position, UNKNOWN)


def _fields(record: Record) -> Fields:
    is_list = isinstance(record.content, list)
    return {"messages": record.content} if is_list else fields.of(record.content)


def _read(position: str, record: Fields) -> Item | None:
    try:
        return next(filter(None, (reader(position, record) for reader in READERS)), None)
    except MALFORMED:
        return Bad(position, UNKNOWN)
