"""A record is a turn, a statement or an episode. A forgotten one leaves a tombstone."""

from collections.abc import Iterable

from slowwave.fields import Kind
from slowwave_worker.domain.base import Owned, Source
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn


class Tombstone(Owned, frozen=True, kw_only=True):
    """Ids and hashes, and no text: enough to keep the record from being stored again."""

    kind: Kind
    sources: tuple[Source, ...] = ()
    fingerprint: int = 0
    follows: str | None = None
    arrived: float = 0


Record = Turn | Statement | Episode
Stored = Record | Tombstone


def tombstone_of(record: Record) -> Tombstone:
    turn = record if isinstance(record, Turn) else None
    return Tombstone(
        id=record.id,
        tenant=record.tenant,
        user_id=record.user_id,
        space=record.space,
        kind=record.kind,
        at=record.at,
        sources=() if isinstance(record, Statement) else record.sources,  # theirs hold quotes
        fingerprint=turn.fingerprint if turn else 0,
        follows=turn.follows if turn else None,
        arrived=turn.arrived if turn else 0,
    )


def only[T](shape: type[T], records: Iterable[object]) -> list[T]:
    return [record for record in records if isinstance(record, shape)]


def last_turn_id(record: Record) -> str:
    """The turn that last said it; its own id if it is one, or has no source."""
    if isinstance(record, Turn) or not record.sources:
        return record.id
    return record.sources[-1].turn_id
