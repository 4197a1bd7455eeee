"""Follows superseded results to what holds now."""

from collections.abc import Callable, Sequence

from slowwave_worker.domain.record import Record
from slowwave_worker.language.text import terms
from slowwave_worker.storage.qdrant.points import from_turn
from slowwave_worker.storage.qdrant.repository import Shelves

LONGEST_CHAIN = 32


def _found_for_what_is_stale(turn: Record, statements: Sequence[Record], query: str) -> bool:
    """A turn may say several things, and be a result for one that still holds."""
    sources = (s for record in statements if record.superseded_by for s in record.sources)
    stale = terms(" ".join(source.quote for source in sources if source.turn == turn.id))
    asked, rest = terms(query), terms(turn.text) - stale
    return (len(asked & stale), len(stale)) > (len(asked & rest), len(rest))


def find_heirs(
    shelves: Shelves, old: Sequence[Record], query: str, admits: Callable[[Record], bool]
) -> dict[str, Record]:
    """By each old record's id: the current statement or, if that is not wanted, its turn."""
    turns = [record.sources[0] for record in old if record.kind == "turn"]
    statements = shelves.find([from_turn(s.session_id, s.id) for s in turns], ["distilled"])
    heirs = {
        record.id: record
        for record in old
        if record.kind != "turn" or _found_for_what_is_stale(record, statements, query)
    }
    for _ in range(LONGEST_CHAIN):
        found = shelves.get(heir.superseded_by for heir in heirs.values() if heir.superseded_by)
        if not found:
            break
        heirs = {id: found.get(heir.superseded_by or "", heir) for id, heir in heirs.items()}
    said_in = {id: h.sources[-1].turn for id, h in heirs.items() if h.sources and not admits(h)}
    found = shelves.get(said_in.values())
    heirs |= {id: found[turn] for id, turn in said_in.items() if turn in found}
    return {id: heir for id, heir in heirs.items() if not heir.forgotten and admits(heir)}
