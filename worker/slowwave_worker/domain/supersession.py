"""Which statements are the same, and which one gives way to which.

Nothing here depends on the order of arrival. `resolve` replays every time that anything was said,
oldest first, so adding, forgetting and restoring a statement are all the same operation.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from slowwave_worker.domain.base import Source
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.metadata import shared
from slowwave_worker.domain.statement import Restoration, Statement
from slowwave_worker.language import dates, text

Topic = tuple[str, str]  # a subject and an attribute

terms = lru_cache(maxsize=4096)(text.terms)


def _topic(statement: Statement, attribute: str | None) -> Topic:
    return (statement.subject or "").casefold(), " ".join(sorted(terms(attribute or "")))


def topic(statement: Statement) -> Topic:
    """What a statement speaks of."""
    return _topic(statement, statement.attribute)


def topics(statement: Statement) -> dict[Topic, bool]:
    """Its topic under each name of its attribute, and whether that has one value at a time."""
    names = [name for name in (statement.second_name, statement) if name and name.attribute]
    return {_topic(statement, name.attribute): name.exclusive for name in names}


def share_a_topic(one: Statement, other: Statement) -> bool:
    return topic(one) == topic(other) or not topics(one).keys().isdisjoint(topics(other))


def gist(statement: Statement) -> frozenset[str]:
    said = statement.value or statement.text
    return terms(said) or frozenset([said.casefold()])


def are_comparable(one: Statement, other: Statement) -> bool:
    """Whether two statements could be the same one, however they are worded."""
    return (
        one.space == other.space
        and topic(one)[0] == topic(other)[0]
        and (one.kind == "note") == (other.kind == "note")
        and (one.negated, one.temporary) == (other.negated, other.temporary)
    )


def are_same(one: Statement, other: Statement) -> bool:
    """Whether the two are to be merged."""
    written_with = [None if each.sources else each.metadata for each in (one, other)]
    keeps_a_callers_metadata = written_with[0] == written_with[1]
    return keeps_a_callers_metadata and say_the_same(one, other)


def say_the_same(one: Statement, other: Statement) -> bool:
    if not are_comparable(one, other):
        return False
    if one.text.casefold() == other.text.casefold():
        return True
    if gist(one) != gist(other) or not share_a_topic(one, other):
        return False
    if one.attribute is None:
        return not text.differ_in_detail(one.text, other.text)
    return one.exclusive or other.exclusive or not text.differ_in_particulars(one.text, other.text)


def _items(statement: Statement) -> list[frozenset[str]]:
    return [*filter(None, map(terms, text.list_items(statement.value or "")))]


def _leaves_no_room(later: Statement, earlier: Statement) -> bool:
    """Whether the two give values to an attribute that can have only one."""
    if earlier.kind == "constraint":
        # It is lifted on purpose: not by a remark of another kind, nor by one more allergy.
        adds_one = bool(later.sources) and not earlier.exclusive
        if later.kind != "constraint" or adds_one:
            return False
    if topic(later) == topic(earlier):
        return later.exclusive
    # The rules' name only joins the two. It never overrules both of their authors.
    theirs = topics(earlier)
    agreed = any(exclusive and theirs.get(name) for name, exclusive in topics(later).items())
    return agreed and (later.exclusive or earlier.exclusive)


def supersedes(later: Statement, earlier: Statement) -> bool:
    return later.space == earlier.space and _overrules(later, earlier)


def may_shadow(statement: Statement) -> bool:
    overrules = statement.replaces or statement.negated or any(topics(statement).values())
    return statement.space is not None and bool(overrules)


def shadows(own: Statement, general: Statement, moment: datetime) -> bool:
    """Whether a space's own statement hides one that has no space, whichever was said first."""
    # One that its space has since superseded still does, on behalf of its successor.
    stands = own.at <= moment and not (own.ends and own.ends <= moment)
    may_be_hidden = general.space is None and general.kind != "constraint"
    is_rival = own.owner == general.owner and general.held_at(moment)
    return stands and may_be_hidden and is_rival and _overrules(own, general)


def _overrules(later: Statement, earlier: Statement) -> bool:
    if later.id in earlier.retired_by:
        return True
    if later.temporary:
        return False
    if earlier.id in later.replaces or later.id in earlier.replaces:
        return True
    if later.attribute is None or not share_a_topic(later, earlier):
        return False
    if later.negated and not earlier.negated:
        # Taking back one item of a list leaves the others standing.
        items = [] if earlier.exclusive else _items(earlier)
        return gist(later) <= gist(earlier) and all(item & gist(later) for item in items)
    if earlier.negated and not later.negated and gist(later) == gist(earlier):
        return True
    # "Portland" says no more than "Portland, Maine" did.
    differs = gist(later) not in (gist(earlier), *_items(earlier))
    return not later.negated and differs and _leaves_no_room(later, earlier)


@dataclass(eq=False)
class _Interval:
    """A validity interval: a time during which a statement held, unbroken unless restored."""

    origins: list[Statement]
    sources: dict[str, Source] = field(default_factory=dict)
    restorations: dict[datetime, Restoration] = field(default_factory=dict)
    successor: _Interval | None = None
    ended: datetime | None = None
    id: str = ""

    @property
    def ends(self) -> datetime | None:
        return max((origin.ends for origin in self.origins if origin.ends), default=None)

    def takes(self, statement: Statement, at: datetime) -> bool:
        if statement in self.origins:
            return True
        return (self.ends is None or at <= self.ends) and are_same(self.origins[0], statement)

    def reopen(self, restoration: Restoration) -> None:
        self.restorations.setdefault(restoration.at, replace(restoration, superseded_at=self.ended))
        self.successor = self.ended = None


class _Mention(NamedTuple):
    at: datetime
    statement: Statement
    source: Source | None = None
    restoration: Restoration | None = None


def _mentions(statements: Sequence[Statement]) -> list[_Mention]:
    """Every time that each was said or restored, in order. What has no date comes first."""
    mentions: list[_Mention] = []
    for statement in statements:
        said = [_Mention(source.at, statement, source) for source in statement.sources]
        mentions += said or [_Mention(statement.at, statement)]
        mentions += [_Mention(r.at, statement, restoration=r) for r in statement.restorations]

    def order(mention: _Mention) -> tuple[bool, datetime, str]:
        source = mention.source
        return not (source and source.undated), mention.at, source.turn_id if source else ""

    return sorted(mentions, key=order)


def _replay(statements: Sequence[Statement]) -> list[_Interval]:
    intervals: list[_Interval] = []
    latest: dict[str, _Interval] = {}  # by statement
    worded: dict[object, list[_Interval]] = defaultdict(list)  # by text and by gist
    on_topic: dict[Topic, dict[_Interval, None]] = defaultdict(dict)
    linked = {id for s in statements if s.replaces for id in (s.id, *s.replaces)}
    linked.update(id for statement in statements for id in statement.retired_by)
    for at, statement, source, restoration in _mentions(statements):
        wordings = worded[statement.text.casefold()], worded[gist(statement)]
        alike = [interval for found in wordings for interval in found if interval.successor is None]
        interval = next((interval for interval in alike if interval.takes(statement, at)), None)
        if restoration:
            own = latest.get(statement.id)
            if own is None or interval not in (None, own):
                continue  # it has been said again since, and holds already
            interval = own
            interval.reopen(restoration)
        elif interval is None:
            interval = _Interval([statement])
            intervals.append(interval)
        elif source and not source.by_user and statement not in interval.origins:
            continue  # the assistant repeating a memory is no reference to it
        latest[statement.id] = interval
        if statement not in interval.origins:
            interval.origins.append(statement)
        if source:
            interval.sources.setdefault(source.turn_id, source)
        for found in wordings:
            found[:] = dict.fromkeys([*(s for s in found if s.successor is None), interval])
        own_topics = topics(statement)
        for name in own_topics:
            on_topic[name][interval] = None
        if statement.id in linked:
            rivals = intervals
        elif statement.negated or any(own_topics.values()):
            rivals = [rival for name in own_topics for rival in on_topic[name]]
        else:
            rivals = alike  # a plain statement can only overturn its own denial
        for rival in rivals:
            stands = rival is not interval and rival.successor is None
            if stands and any(supersedes(statement, old) for old in rival.origins):
                rival.successor, rival.ended = interval, max(at, rival.origins[0].at)
    return intervals


def resolve(statements: Sequence[Statement]) -> list[Statement]:
    """Merge repeats and link each statement to its successor. Earlier statements keep their ids."""
    intervals = _replay(statements)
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
    rulings = (ruling for origin in origins for ruling in origin.rulings)
    given = [origin for origin in origins if origin.importance_given]
    distilled = [origin for origin in origins if origin.sources]
    is_constraint = any(origin.kind == "constraint" for origin in origins)
    if sources and main.sources and not main.revisions and sources[0] != main.sources[0]:
        main = _as_first_said(main, sources[0])
    return replace(
        main,
        id=interval.id,
        kind="constraint" if is_constraint else main.kind,
        at=min([s.at for s in sources[:1]] + [o.at for o in origins if not o.sources]),
        sources=sources,
        metadata=shared(origin.metadata for origin in distilled or origins),
        importance=max(origin.importance for origin in given or origins),
        importance_given=bool(given),
        pinned=any(origin.pinned for origin in origins),
        uses=max(origin.uses for origin in origins),
        exclusive=any(origin.exclusive for origin in origins),
        replaces=tuple(dict.fromkeys(old for origin in origins for old in origin.replaces)),
        entities=tuple(dict.fromkeys(entity for origin in origins for entity in origin.entities)),
        rulings=tuple(dict.fromkeys(r for r in rulings if interval.successor or not r.retires)),
        ends=interval.ends,
        restorations=tuple(interval.restorations.values()),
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
