"""What the stages of an import hand to one another."""

from typing import Any, NamedTuple


class Bad(NamedTuple):
    """What could not be imported."""

    position: str
    cause: str


class Skipped(NamedTuple):
    """What is left out on purpose."""

    what: str
    number: int = 1


class Record(NamedTuple):
    """A JSON value, or a table's row, before its format is known."""

    position: str
    content: Any


class Stamp(NamedTuple):
    """A time, as the file writes it."""

    field: str
    value: Any


class RawMessage(NamedTuple):
    position: str
    fields: dict[str, Any]
    stamp: Stamp | None


class Conversation(NamedTuple):
    id: Any
    user: str | None
    started: Stamp | None
    messages: list[RawMessage | Bad | Skipped]
    is_open_ended: bool = False  # one row of a log, which the next row may continue
    has_reply_apart: bool = False  # its last message is from a field beside its list of messages


class RawMemory(NamedTuple):
    """What another memory service had distilled."""

    position: str
    user: str | None
    fields: dict[str, Any]
    stamp: Stamp | None


Item = Conversation | RawMemory | Bad | Skipped
