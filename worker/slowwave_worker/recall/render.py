"""Writes `recalled`: results as prompt-ready text, inside a token budget."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from slowwave.blocks import CLOSING, RECALLED_OPENING
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.quoting import quoted
from slowwave_worker.language.text import count_tokens, sentence_spans
from slowwave_worker.recall.later import said_later
from slowwave_worker.recall.select import Result

HEADINGS = ("Memories:\n", "Latest turns:\n")
FRAME_TOKENS = count_tokens(RECALLED_OPENING + CLOSING)

PLAIN_NAME = re.compile(r"[\w .'-]{1,40}")


def _label(record: Record, now: datetime) -> str:
    who = record.speaker if PLAIN_NAME.fullmatch(record.speaker) else quoted(record.speaker[:40])
    if isinstance(record, Turn) and record.name and record.role == "user":
        who = f"user {who}"
    parts = ["undated" if record.undated else str(record.at.date())]
    if isinstance(record, Statement) and record.said_at.date() != record.at.date():
        parts.append(f"again {record.said_at.date()}")
    if isinstance(record, Turn):
        parts.append(f"{who} said")
    elif record.kind in ("note", "episode"):
        by_user = not record.sources or any(source.by_user for source in record.sources)
        what = record.type if record.kind == "note" and record.type != "general" else record.kind
        parts.append(f"{what}, from {who if by_user else 'assistant'}")
    else:
        parts.append(f"{record.kind} of {who}")
    if record.happened and record.kind != "episode":
        parts.append("refers to " + " and ".join(map(str, record.happened[:3])))
    if record.is_outdated(now):
        parts.append("superseded" if record.superseded_by else "ended")
    elif isinstance(record, Statement) and record.ends:
        parts.append(f"until {record.ends.date()}")
    return ", ".join(parts)


@dataclass
class Section:
    """The results that fit, each with its line."""

    heading: str
    results: list[Result]
    lines: list[str]
    tokens: int = 0

    def __str__(self) -> str:
        return self.heading + "".join(self.lines) if self.lines else ""

    def add(self, result: Result, room: int, now: datetime) -> bool:
        """Add as many of the result's sentences as fit. Says whether all of them did."""
        label, later = _label(result.record, now), said_later(result.record)
        room -= self.tokens or count_tokens(self.heading)
        # No token is longer than four characters, so there is no need to count further.
        text = result.text[: 4 * max(room, 0) + 1]
        line = f"- [{label}] {quoted(text)}{later}\n"
        cost = count_tokens(line)
        if not (whole := cost <= room and text == result.text):
            text = _opening(text, room - count_tokens(f'- [{label}] ""{later}\n'))
            line = f"- [{label}] {quoted(text)}{later}\n"
            cost = count_tokens(line)
            if not text or cost > room:
                return False
        self.results.append(result if whole else replace(result, text=text))
        self.lines.append(line)
        self.tokens = (self.tokens or count_tokens(self.heading)) + cost
        return whole


def _opening(text: str, room: int) -> str:
    """As many whole sentences as fit."""
    kept = 0
    for start, end in sentence_spans(text):
        room -= count_tokens(quoted(text[start:end])) - 1
        if room < 0:
            break
        kept = end
    return text[:kept].rstrip()


@dataclass(frozen=True)
class Context:
    memories: list[Result]
    text: str
    tokens: int


def fit(
    memories: Sequence[Result],
    buffer: Sequence[Result],
    in_standing: Collection[str],
    budget: int,
    now: datetime,
) -> Context:
    """`in_standing` has the ids of the records that the prompt holds already."""
    found, latest = (Section(heading, [], []) for heading in HEADINGS)
    room = budget - FRAME_TOKENS

    for result in reversed(buffer):
        if (
            not latest.add(result, room // 2 if memories else room, now)
            and latest.tokens > room // 3
        ):
            break
    latest.lines.reverse()
    room -= latest.tokens

    for result in memories:
        if result.record.id in in_standing:
            found.results.append(result)
        elif not found.add(result, room, now) and found.lines:
            break

    body = f"{found}{latest}"
    tokens = FRAME_TOKENS + found.tokens + latest.tokens
    text = RECALLED_OPENING + body + CLOSING if body else ""
    return Context(found.results, text, tokens if body else 0)
