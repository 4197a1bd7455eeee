"""How `recalled` reads: its headings, labels and lines. Stored text is always quoted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from operator import attrgetter
from typing import NamedTuple

from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.ids import position_of
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.dates import Period
from slowwave_worker.language.quoting import quoted
from slowwave_worker.recall.excerpt import LONG_TURN_CHARS, Excerpt

NOTES_HEADING, LATEST_HEADING = "# Notes\n", "# Latest turns of this chat\n"
SOMEONE = "someone"
OMITTED = "..."  # outside the quotes, so that stored text cannot forge it
BREAKS = ("", " ", "  ", "\n", " \n", "\n\n")  # cheaper to show than a line is charged
WEEKDAYS = "Mon Tue Wed Thu Fri Sat Sun".split()
NAME_CHARS, DATES_SHOWN = 40, 3
PLAIN_NAME = re.compile(r"\w[\w .'-]{0,39}")
# One word that no reader could take for a role, a heading or an order.
ORDINARY_NAME = re.compile(r"(?!(?i:assistant|system|tool|developer|notes))[A-Z][a-z]+")


def _name(record: Record, user_id: str) -> str:
    name = record.speaker
    if isinstance(record, Statement) and record.kind == "note":
        name = record.said_by  # its subject is what it is about
    if name == UNNAMED_USER and record.user_id != user_id:
        return SOMEONE  # "user" would be read as the one who asks
    return name if PLAIN_NAME.fullmatch(name) else quoted(name[:NAME_CHARS])


def _refers_to(record: Record) -> list[str]:
    if not record.happened or record.kind == "episode":
        return []
    said = record.said_at.date()
    periods = [period for period in record.happened if period != (said, said)]
    # "12 June next year" names a day, and not the year as well.
    narrowest = [p for p in periods if not any(_lies_within(other, p) for other in periods)]
    in_words = " and ".join(period.in_words() for period in narrowest[:DATES_SHOWN])
    return [f"refers to {in_words}"] if in_words else []


def _lies_within(inner: Period, outer: Period) -> bool:
    return inner != outer and outer.first <= inner.first and inner.last <= outer.last


def whose(record: Record, user_id: str) -> list[str]:
    """A remark on what comes from `include`. The asking user's own needs none."""
    return [] if record.user_id == user_id else [f"shared by {quoted(record.user_id)}"]


def _what(record: Record, user_id: str) -> str:
    is_typed_note = record.kind == "note" and record.type != "general"
    what = record.type if is_typed_note else record.kind
    # An episode tells of all who spoke.
    if record.kind == "episode" or (who := _name(record, user_id)) == SOMEONE:
        return what
    return f"{what}, from {who}" if record.kind == "note" else f"{what} of {who}"


def note_label(record: Record, now: datetime, user_id: str) -> str:
    """For a statement or an episode."""
    parts = ["undated" if record.undated else str(record.at.date())]
    if (last := record.said_at.date()) != record.at.date():
        parts.append(f"again {last}" if isinstance(record, Statement) else f"to {last}")
    parts += [_what(record, user_id), *whose(record, user_id), *_refers_to(record)]
    if record.is_outdated(now):
        parts.append("superseded" if record.superseded_by else "ended")
    elif isinstance(record, Statement) and record.ends:
        parts.append(f"until {record.ends.date()}")
    return f"- [{', '.join(parts)}]"


def turn_label(turn: Turn, user_id: str) -> str:
    who = _name(turn, user_id)
    if turn.name and turn.role == "user" and not ORDINARY_NAME.fullmatch(who):
        who = f"user {who}"
    # A long turn's dates may be those of a passage that is not shown.
    days = _refers_to(turn) if len(turn.text) <= LONG_TURN_CHARS else []
    remarks = [*whose(turn, user_id), *days]
    if turn.superseded_by:
        remarks.append("superseded, at least in part")
    return f"{who} ({'; '.join(remarks)}):" if remarks else f"{who}:"


def chat_of(turn: Turn) -> tuple[str, str, date | None]:
    """What turns share under one heading. A session that runs for days has one for each."""
    return turn.user_id, turn.session_id, None if turn.undated else turn.said_at.date()


def heading(turn: Turn) -> str:
    day = turn.said_at.date()
    return "# Undated\n" if turn.undated else f"# {WEEKDAYS[day.weekday()]} {day}\n"


def _joined(excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    """One turn's excerpts in order, with those that touch made one."""
    whole: list[Excerpt] = []
    for excerpt in sorted(excerpts, key=attrgetter("start")):
        if whole and excerpt.turn.text[whole[-1].end : excerpt.start] in BREAKS:
            excerpt = excerpt._replace(start=whole.pop().start)
        whole.append(excerpt)
    return whole


class Shown(NamedTuple):
    """A turn as it is written, whatever stands around it."""

    turn: Turn
    position: int
    label: str
    quotes: list[str]  # with a mark wherever some of the turn is left out
    text: str  # the same, bare

    @classmethod
    def of(cls, excerpts: Sequence[Excerpt], later: str, user_id: str) -> Shown:
        turn, shown_to, quotes, texts = excerpts[0].turn, 0, [], []
        for part in _joined(excerpts):
            if turn.text[shown_to : part.start].strip():
                quotes.append(OMITTED)
            texts.append(part.text)
            quotes.append(quoted(texts[-1]))
            shown_to = part.end
        if turn.text[shown_to:].strip():
            quotes.append(OMITTED)
        if later:
            quotes.append(later.lstrip())
        label, text = turn_label(turn, user_id), f" {OMITTED} ".join(texts)
        return cls(turn, position_of(turn.id), label, quotes, text)


def dialogue(turns: Iterable[Shown]) -> list[str]:
    """Turns in order. A speaker keeps the line until another speaks, and a gap is marked."""
    lines: list[list[str]] = []
    last_position = 0
    for turn, position, label, quotes, _ in turns:
        if lines and (position != last_position + 1 or turn.follows):
            _continue(lines[-1], [OMITTED])
        if not lines or lines[-1][0] != label:
            lines.append([label])
        _continue(lines[-1], quotes)
        last_position = position
    return [" ".join(line) + "\n" for line in lines]


def _continue(line: list[str], pieces: list[str]) -> None:
    line += pieces[1:] if line[-1] == pieces[0] == OMITTED else pieces


def chats(turns: Iterable[Shown]) -> list[str]:
    """Each chat under its heading, the oldest first."""
    by_chat = defaultdict(list)
    for shown in sorted(turns, key=lambda shown: (shown.turn.said_at, shown.position)):
        by_chat[chat_of(shown.turn)].append(shown)
    return [line for chat in by_chat.values() for line in (heading(chat[0].turn), *dialogue(chat))]
