"""Which statements are the same, and which one gives way to which.

Nothing here depends on the order of arrival. `settle` replays every time that anything was said,
oldest first, so adding, forgetting and restoring a statement are all the same operation.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.record import Record, Source
from slowwave_worker.language import dates, text

LIST_BREAK = re.compile(r",| and | or ")

terms = lru_cache(maxsize=4096)(text.terms)


def topic(record: Record) -> tuple[str, str]:
    """What a statement speaks of: its subject and its attribute."""
    return (record.subject or "").casefold(), " ".join(sorted(terms(record.attribute or "")))


def gist(record: Record) -> frozenset[str]:
    said = record.value or record.text
    return terms(said) or frozenset([said.casefold()])


def are_comparable(one: Record, other: Record) -> bool:
    """Whether two statements could be the same one, however they are worded."""
    return (
        topic(one)[0] == topic(other)[0]
        and (one.kind == "note") == (other.kind == "note")
        and (one.negated, one.passing) == (other.negated, other.passing)
    )


def are_same(one: Record, other: Record) -> bool:
    if not are_comparable(one, other):
        return False
    if one.text.casefold() == other.text.casefold():
        return True
    if gist(one) != gist(other) or topic(one) != topic(other):
        return False
    if one.attribute is None:
        return not text.differ_in_detail(one.text, other.text)
    return one.exclusive or other.exclusive or not text.differ_in_particulars(one.text, other.text)


def _parts(record: Record) -> list[str]:
    return LIST_BREAK.split(record.value or "")


def supersedes(later: Record, earlier: Record) -> bool:
    if later.passing:
        return False
    if earlier.id in later.replaces or later.id in earlier.replaces:
        return True
    if not (later.exclusive or later.negated != earlier.negated):
        return False
    if later.attribute is None or topic(later) != topic(earlier):
        return False
    if later.negated and not earlier.negated:
        # Taking back one item of a list leaves the others standing.
        items = [] if earlier.exclusive else filter(None, map(terms, _parts(earlier)))
        return gist(later) <= gist(earlier) and all(item & gist(later) for item in items)
    if earlier.negated and not later.negated and gist(later) == gist(earlier):
        return True
    # A standing limit is lifted on purpose, never by a passing remark of another kind.
    outranked = earlier.kind != "constraint" or later.kind == "constraint"
    # "Portland" says no more than "Portland, Maine" did.
    differs = gist(later) not in (gist(earlier), terms(_parts(earlier)[0]))
    return later.exclusive and not later.negated and outranked and differs


@dataclass(eq=False)
class _Spell:
    """One unbroken time during which a statement held."""

    origins: list[Record]
    sources: dict[str, Source] = field(default_factory=dict)
    successor: "_Spell | None" = None
    ended: datetime | None = None
    id: str = ""

    @property
    def ends(self) -> datetime | None:
        return max((origin.ends for origin in self.origins if origin.ends), default=None)

    def takes(self, record: Record, at: datetime) -> bool:
        if record in self.origins:
            return True
        return (self.ends is None or at <= self.ends) and are_same(self.origins[0], record)


def _mentions(records: Sequence[Record]) -> list[tuple[datetime, Record, Source | None]]:
    """Every time that each was said, in order. What has no date comes before all that has."""
    mentions: list[tuple[datetime, Record, Source | None]] = []
    for record in records:
        for source in record.sources or [None]:
            said = source.at if source else record.at
            mentions.append((max(said, record.restored_at or said), record, source))

    def order(mention: tuple[datetime, Record, Source | None]) -> tuple[bool, datetime, str]:
        at, record, source = mention
        dated = not (source and source.undated) or record.restored_at is not None
        return dated, at, source.turn if source else ""

    return sorted(mentions, key=order)


def settle(records: Sequence[Record]) -> list[Record]:
    """Merge repeats and link each statement to its successor. Earlier records keep their ids."""
    spells: list[_Spell] = []
    worded: dict[object, list[_Spell]] = defaultdict(list)  # by text and by gist
    linked = {id for record in records if record.replaces for id in (record.id, *record.replaces)}
    for at, record, source in _mentions(records):
        wordings = worded[record.text.casefold()], worded[gist(record)]
        alike = [spell for found in wordings for spell in found if spell.successor is None]
        spell = next((spell for spell in alike if spell.takes(record, at)), None)
        if spell is None:
            spell = _Spell([record])
            spells.append(spell)
        elif source and not source.by_user and record not in spell.origins:
            continue  # the assistant repeating a memory is no reference to it
        if record not in spell.origins:
            spell.origins.append(record)
        if source:
            spell.sources.setdefault(source.turn, source)
        for found in wordings:
            found[:] = dict.fromkeys([*(s for s in found if s.successor is None), spell])
        # A plain statement can only overturn its own denial, which is worded alike.
        for rival in spells if record.exclusive or record.negated or record.id in linked else alike:
            stands = rival is not spell and rival.successor is None
            if stands and any(supersedes(record, old) for old in rival.origins):
                rival.successor, rival.ended = spell, max(at, rival.origins[0].at)

    rank = {record.id: place for place, record in enumerate(records)}
    taken: set[str] = set()
    for spell in spells:
        spell.origins.sort(key=lambda origin: rank[origin.id])
        spell.id = next((o.id for o in spell.origins if o.id not in taken), None) or new_id()
        taken.add(spell.id)
    return [_as_record(spell) for spell in spells]


def _as_first_said(record: Record, first: Source) -> Record:
    """Words like "last week" hold only beside their own date, so the earliest wording is kept."""
    happened = () if first.undated else dates.periods(first.quote, first.at.date())
    return replace(record, text=first.wording, happened=happened)


def _as_record(spell: _Spell) -> Record:
    origins = spell.origins
    main = next((origin for origin in origins if origin.id == spell.id), origins[0])
    sources = tuple(sorted(spell.sources.values(), key=lambda source: source.at))
    given = [origin for origin in origins if origin.importance_given]
    is_limit = any(origin.kind == "constraint" for origin in origins)
    if sources and main.sources and not main.revisions and sources[0] != main.sources[0]:
        main = _as_first_said(main, sources[0])
    return replace(
        main,
        id=spell.id,
        kind="constraint" if is_limit else main.kind,
        at=min([s.at for s in sources[:1]] + [o.at for o in origins if not o.sources]),
        sources=sources,
        importance=max(origin.importance for origin in given or origins),
        importance_given=bool(given),
        pinned=any(origin.pinned for origin in origins),
        uses=max(origin.uses for origin in origins),
        exclusive=any(origin.exclusive for origin in origins),
        replaces=tuple(dict.fromkeys(old for origin in origins for old in origin.replaces)),
        ends=spell.ends,
        superseded_by=spell.successor and spell.successor.id,
        superseded_at=spell.ended,
    )


def without_turns(records: Iterable[Record], turn_ids: Collection[str]) -> list[Record]:
    """The statements as they would be had these turns never been said."""
    remaining = []
    for record in records:
        # One wording drawn from several turns of a session may hold the words of any of them.
        lost = {(s.session_id, s.wording) for s in record.sources if s.turn in turn_ids}
        sources = tuple(
            source
            for source in record.sources
            if source.turn not in turn_ids
            and (source.wording == source.quote or (source.session_id, source.wording) not in lost)
        )
        if len(sources) == len(record.sources):
            remaining.append(record)
        elif sources:
            # A correction stands, but the wordings that it replaced may be these turns'.
            blanked = tuple(replace(old, text="") for old in record.revisions)
            reworded = (
                replace(record, revisions=blanked)
                if blanked
                else _as_first_said(record, sources[0])
            )
            remaining.append(replace(reworded, sources=sources, at=sources[0].at))
    return remaining


def held_at(record: Record, moment: datetime) -> bool:
    """Whether a statement was in the profile at that moment."""
    until = record.valid_until
    return record.at <= moment and (until is None or moment < until)
