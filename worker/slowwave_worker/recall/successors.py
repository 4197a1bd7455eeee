"""Follows superseded results to what holds now."""

from collections.abc import Callable, Sequence

from slowwave_worker.domain.record import Record, last_turn_id, only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.text import terms
from slowwave_worker.storage.qdrant.repository import Repository

LONGEST_CHAIN = 32


def _found_for_what_is_stale(turn: Turn, statements: Sequence[Statement], query: str) -> bool:
    """A turn may say several things, and be a result for one that still holds."""
    sources = (source for s in statements if s.superseded_by for source in s.sources)
    stale = terms(" ".join(source.quote for source in sources if source.turn_id == turn.id))
    asked, rest = terms(query), terms(turn.text) - stale
    return (len(asked & stale), len(stale)) > (len(asked & rest), len(rest))


def find_successors(
    stored: Repository, old: Sequence[Record], query: str, admits: Callable[[Record], bool]
) -> dict[str, Record]:
    """By each old record's id: the current statement or, if that is not wanted, its turn."""
    statements = only(Statement, stored.distilled_from(only(Turn, old)))
    latest = {
        record.id: record
        for record in old
        if not isinstance(record, Turn) or _found_for_what_is_stale(record, statements, query)
    }
    for _ in range(LONGEST_CHAIN):
        if not (found := stored.get(r.superseded_by for r in latest.values() if r.superseded_by)):
            break
        latest = {id: found.get(r.superseded_by or "", r) for id, r in latest.items()}
    said_in = {id: last_turn_id(record) for id, record in latest.items() if not admits(record)}
    turns = stored.get(said_in.values())
    latest |= {id: turns[turn_id] for id, turn_id in said_in.items() if turn_id in turns}
    return {id: record for id, record in latest.items() if admits(record)}
