"""Printing for people. Stored text is never read as markup, nor as a terminal's control codes."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.progress import Progress

    from slowwave import Memory

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
CELL_CHARS = 300
NARROW, PIPED_WIDTH = 120, 160


def plain(value: object) -> str:
    return CONTROL.sub(lambda m: " " if m[0].isspace() else ascii(m[0])[1:-1], str(value))


def complain(message: str) -> None:
    print(f"slowwave: {plain(message)}", file=sys.stderr)


def as_json(reply: BaseModel) -> None:
    print(CONTROL.sub(lambda m: f"\\u{ord(m[0]):04x}", reply.model_dump_json()))


def table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "", empty: str = "None."
) -> None:
    """Text columns wrap, and the rest keep their width."""
    from rich import box
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else PIPED_WIDTH, highlight=False)
    if title:
        console.print(Text(f"\n{plain(title)}", style="bold"))
    if (
        console.width < NARROW
        and len(columns) > 4
        and columns[-1] == "text"
        and (rows := list(rows))
    ):
        for *fields, text in rows:  # too narrow for the text to sit beside the rest
            pairs = zip(columns, map(_cell, fields), strict=False)
            console.print(
                Text(
                    "  ".join(f"{n} {v}" if v[:2] in ("0.", "1.") else v for n, v in pairs),
                    style="dim",
                )
            )
            console.print(Padding(Text(_cell(text)), (0, 0, 0, 2), expand=False))
        return
    drawn = Table(
        box=box.SIMPLE_HEAD, show_edge=False, show_header=any(columns), padding=(0, 1, 0, 0)
    )
    for name in columns:
        wraps = name in ("text", "quote", "value", "reason", "detail", "")
        drawn.add_column(name, no_wrap=not wraps, overflow="fold", header_style="dim")
    for row in rows:
        drawn.add_row(*(Text(_cell(value)) for value in row))
    console.print(drawn if drawn.row_count else Text(empty))


def _cell(value: object) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{name} {count}" for name, count in value.items()) or "-"
    text = f"{value:.2f}" if isinstance(value, float) else plain("" if value is None else value)
    return text if len(text) <= CELL_CHARS else text[:CELL_CHARS] + "…"


def said(memory: Memory) -> str:
    return "undated" if memory.undated else str(memory.at.date())


def label(memory: Memory) -> str:
    """What a memory is, in a word or two."""
    what = memory.type if memory.kind == "note" and memory.type != "general" else memory.kind
    place = f" in {memory.space}" if memory.space else ""
    return (
        (memory.role or what) + place + ("" if memory.status == "active" else f" ({memory.status})")
    )


def scores(memories: Iterable[Memory], title: str = "") -> None:
    rows = (
        (m.score, *why.model_dump().values(), said(m), label(m), m.text)
        for m in memories
        if (why := m.why)
    )
    columns = ("score", "rel", "imp", "str", "rec", "tier", "said", "kind", "text")
    table(columns, rows, title, "Nothing relevant is stored.")


def counts(reply: BaseModel, json: bool) -> None:
    """A flat reply, as JSON or as a list of names and values."""
    if json:
        return as_json(reply)
    fields = reply.model_dump(mode="json")
    nested = {
        f"{k} {name}": v
        for k, inner in fields.items()
        if isinstance(inner, dict)
        for name, v in inner.items()
    }
    flat = {name: value for name, value in fields.items() if not isinstance(value, dict | list)}
    rows = [
        (name.replace("_", " "), "-" if v is None else v) for name, v in (flat | nested).items()
    ]
    rows += [("warning", warning) for warning in fields.get("warnings", ())]
    return table(("", ""), rows)


@contextmanager
def progress() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bars:
        yield bars
