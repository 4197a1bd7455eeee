"""Which statements are the same, and which one gives way to which.

Nothing here depends on the order of arrival. `resolve` replays every time that anything was said,
oldest first, so adding, forgetting and restoring a statement are all the same operation.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from slowwave_worker.domain.base import Source
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.statement import Statement
from slowwave_worker.language import dates, text

LIST_BREAK = re.compile(r",| and | or ")

terms = lru_cache(maxsize=4096)(text.terms)


def topic(statement: Statement) -> tuple[str, str]:
    """What a statement speaks of: its subject and its attribute."""
    return (statement.subject or "").casefold(), " ".join(sorted(terms(statement.attribute or "")))


def gist(statement: Statement) -> frozenset[str]:
    said = statement.value or statement.text
    return terms(said) or frozenset([said.casefold()])


def are_comparable(one: Statement, other: Statement) -> bool:
    """Whether two statements could be the same one, however they are worded."""
    return (
        topic(one)[0] == topic(other)[0]
        and (one.kind == "note") == (other.kind == "note")
        and (one.negated, one.temporary) == (other.negated, other.temporary)
    )


def are_same(one: Statement, other: Statement) -> bool:
    if not are_comparable(one, other):
        return False
    if one.text.casefold() == other.text.casefold():
        return True
    if gist(one) != gist(other) or topic(one) != topic(other):
        return False
    if one.attribute is None:
        return not text.differ_in_detail(one.text, other.text)
    return one.exclusive or other.exclusive or not text.differ_in_particulars(one.text, other.text)


def _items(statement: Statement) -> list[str]:
    return LIST_BREAK.split(statement.value or "")


def supersedes(later: Statement, earlier: Statement) -> bool:
    if later.temporary:
        return False
    if earlier.id in later.replaces or later.id in earlier.replaces:
        return True
    if not (later.exclusive or later.negated != earlier.negated):
        return False
    if later.attribute is None or topic(later) != topic(earlier):
        return False
    if later.negated and not earlier.negated:
        # Taking back one item of a list leaves the others standing.
        items = [] if earlier.exclusive else filter(None, map(terms, _items(earlier)))
        return gist(later) <= gist(earlier) and all(item & gist(later) for item in items)
    if earlier.negated and not later.negated and gist(later) == gist(earlier):
        return True
    # A constraint is lifted on purpose, never by a passing remark of another kind.
    outranked = earlier.kind != "constraint" or later.kind == "constraint"
    # "Portland" says no more than "Portland, Maine" did.
    differs = gist(later) not in (gist(earlier), terms(_items(earlier)[0]))
    return later.exclusive and not later.negated and outranked and differs


@dataclass(eq=False)
class _Interval:
    """A validity interval: one unbroken time during which a statement held."""

    origins: list[Statement]
    sources: dict[str, Source] = field(default_factory=dict)
    successor: "_Interval | None" = None
    ended: datetime | None = None
    id: str = ""

    @property
    def ends(self) -> datetime | None:
        return max((origin.ends for origin in self.origins if origin.ends), default=None)

    def takes(self, statement: Statement, at: datetime) -> bool:
        if statement in self.origins:
            return True
        return (self.ends is None or at <= self.ends) and are_same(self.origins[0], statement)


def _mentions(statements: Sequence[Statement]) -> list[tuple[datetime, Statement, Source | None]]:
    """Every time that each was said, in order. What has no date comes before all that has."""
    mentions: list[tuple[datetime, Statement, Source | None]] = []
    for statement in statements:
        for source in statement.sources or [None]:
            said = source.at if source else statement.at
            mentions.append((max(said, statement.restored_at or said), statement, source))

    def order(mention: tuple[datetime, Statement, Source | None]) -> tuple[bool, datetime, str]:
        at, statement, source = mention
        dated = not (source and source.undated) or statement.restored_at is not None
        return dated, at, source.turn_id if source else ""

    return sorted(mentions, key=order)


def resolve(statements: Sequence[Statement]) -> list[Statement]:
    """Merge repeats and link each statement to its successor. Earlier statements keep their ids."""
    intervals: list[_Interval] = []
    worded: dict[object, list[_Interval]] = defaultdict(list)  # by text and by gist
    linked = {
        id
        for statement in statements
        if statement.replaces
        for id in (statement.id, *statement.replaces)
    }
    for at, statement, source in _mentions(statements):
        wordings = worded[statement.text.casefold()], worded[gist(statement)]
        alike = [interval for found in wordings for interval in found if interval.successor is None]
        interval = next((interval for interval in alike if interval.takes(statement, at)), None)
        if interval is None:
            interval = _Interval([statement])
            intervals.append(interval)
        elif source and not source.by_user and statement not in interval.origins:
            continue  # the assistant repeating a memory is no reference to it
        if statement not in interval.origins:
            interval.origins.append(statement)
        if source:
            interval.sources.setdefault(source.turn_id, source)
        for found in wordings:
            found[:] = dict.fromkeys([*(s for s in found if s.successor is None), interval])
        # A plain statement can only overturn its own denial, which is worded alike.
        for rival in (
            intervals
            if statement.exclusive or statement.negated or statement.id in linked
            else alike
        ):
            stands = rival is not interval and rival.successor is None
            if stands and any(supersedes(statement, old) for old in rival.origins):
                rival.successor, rival.ended = interval, max(at, rival.origins[0].at)

    rank = {statement.id: place for place, statement in enumerate(statements)}
    taken: set[str] = set()
    for interval in intervals:
        interval.origins.sort(key=lambda origin: rank[origin.id])
        interval.id = next((o.id for o in interval.origins if o.id not in taken), None) or new_id()
        taken.add(interval.id)
    return [_as_statement(interval) for interval in intervals]


def _as_first_said(statement: Statement, first: Source) -> Statement:
    """Words like "last week" hold only beside their own date, so the earliest wording is kept."""
    happened = () if first.undated else dates.periods(first.quote, first.at.date())
    return replace(statement, text=first.wording, happened=happened)


def _as_statement(interval: _Interval) -> Statement:
    origins = interval.origins
    main = next((origin for origin in origins if origin.id == interval.id), origins[0])
    sources = tuple(sorted(interval.sources.values(), key=lambda source: source.at))
    given = [origin for origin in origins if origin.importance_given]
    is_constraint = any(origin.kind == "constraint" for origin in origins)
    if sources and main.sources and not main.revisions and sources[0] != main.sources[0]:
        main = _as_first_said(main, sources[0])
    return replace(
        main,
        id=interval.id,
        kind="constraint" if is_constraint else main.kind,
        at=min([s.at for s in sources[:1]] + [o.at for o in origins if not o.sources]),
        sources=sources,
        importance=max(origin.importance for origin in given or origins),
        importance_given=bool(given),
        pinned=any(origin.pinned for origin in origins),
        uses=max(origin.uses for origin in origins),
        exclusive=any(origin.exclusive for origin in origins),
        replaces=tuple(dict.fromkeys(old for origin in origins for old in origin.replaces)),
        ends=interval.ends,
        superseded_by=interval.successor and interval.successor.id,
        superseded_at=interval.ended,
    )


def without_turns(statements: Iterable[Statement], turn_ids: Collection[str]) -> list[Statement]:
    """The statements as they would be had these turns never been said."""
    remaining = []
    for statement in statements:
        # One wording drawn from several turns of a session may hold the words of any of them.
        lost = {(s.session_id, s.wording) for s in statement.sources if s.turn_id in turn_ids}
        sources = tuple(
            source
            for source in statement.sources
            if source.turn_id not in turn_ids
            and (source.wording == source.quote or (source.session_id, source.wording) not in lost)
        )
        if len(sources) == len(statement.sources):
            remaining.append(statement)
        elif sources:
            # A correction stands, but the wordings that it replaced may be these turns'.
            blanked = tuple(replace(old, text="") for old in statement.revisions)
            reworded = (
                replace(statement, revisions=blanked)
                if blanked
                else _as_first_said(statement, sources[0])
            )
            remaining.append(replace(reworded, sources=sources, at=sources[0].at))
    return remaining
