"""Keeps stored statements settled as some are added and others taken away."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from slowwave_worker.domain.record import Record
from slowwave_worker.domain.supersession import settle
from slowwave_worker.storage.ledger import Ledger
from slowwave_worker.storage.qdrant.points import bearing_on, linked_to
from slowwave_worker.storage.qdrant.repository import Shelves


def with_history(shelves: Shelves, records: Sequence[Record]) -> list[Record]:
    """These statements, and all that a chain of supersession joins to them."""
    known = {record.id: record for record in records}
    frontier = records
    while frontier:
        ids = {record.id for record in frontier}
        earlier = shelves.find([*map(linked_to, ids)], ["distilled"])
        named = [id for r in frontier for id in (r.superseded_by, *r.replaces) if id]
        linked = [r for r in earlier if r.superseded_by in ids] + [*shelves.get(named).values()]
        frontier = [r for r in linked if r.id not in known and not r.forgotten]
        known |= {record.id: record for record in frontier}
    return list(known.values())


def revise(ledger: Ledger, before: Sequence[Record], after: Sequence[Record]) -> list[Record]:
    """Put the statements `after` in the place of those `before`. Returns all that were settled."""
    labels = {label for record in after for label in bearing_on(record)}
    touched = {
        record.id: record for record in (*ledger.find(labels, ["distilled"]), *before, *after)
    }
    linked = with_history(ledger.shelves, list(touched.values()))
    related = [*touched.values(), *ledger.track(r for r in linked if r.id not in touched)]
    gone, changed = {record.id for record in before}, {record.id for record in after}
    standing = [record for record in related if record.id not in gone | changed]
    # Stored ones first, so that they are the ones to keep their ids.
    kept, new = ([r for r in after if (r.id in gone) is stored] for stored in (True, False))
    settled = settle(kept + standing + new)

    ledger.delete(*related)
    ledger.put(*settled)
    _mark_source_turns(ledger, [*before, *related], settled)
    return settled


def _mark_source_turns(ledger: Ledger, old: Collection[Record], settled: Sequence[Record]) -> None:
    turns_of = {record.id: {source.turn for source in record.sources} for record in settled}
    marks = {
        turn: record.superseded_by
        for record in settled
        if record.superseded_by
        for turn in turns_of[record.id] - turns_of[record.superseded_by]
    }
    were_marked = [s.turn for record in old if record.superseded_by for s in record.sources]
    former = {record.superseded_by for record in old}
    for turn in ledger.get([*marks, *were_marked]):
        if turn.id in marks or turn.superseded_by in former:
            ledger.put(replace(turn, superseded_by=marks.get(turn.id)))
