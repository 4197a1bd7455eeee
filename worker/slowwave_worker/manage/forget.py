"""Forgetting: every change that takes words away goes through `retracting`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from slowwave.replies import Erased, Forgotten
from slowwave.requests import Forget
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.entities import with_names_still_said
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.segment import Segment
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import NotFound
from slowwave_worker.manage.retraction import Retraction
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.parking import Parking
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.store import Store
from slowwave_worker.storage.unit_of_work import UnitOfWork


@dataclass(frozen=True)
class Forgetter:
    store: Store
    encoder: Encoder
    sessions: Sessions
    queue: DistilQueue
    parking: Parking
    flags: Flags
    clock: Clock

    def forget(self, tenant: str, id: str) -> Erased:
        with self.store.writing(self.store.owner_key_of(tenant, id)) as work:
            return self._forget(work, [work.require(id)])

    def forget_many(self, tenant: str, request: Forget) -> Forgotten:
        """One that was forgotten before is no error, so that the call can be made again."""
        ids = {str(id) for id in request.ids or ()}
        scope = Scope.exactly(Owner(tenant, request.user_id).key, request.space)
        with self.store.writing(scope.owner_key) as work:
            if self.store.reading(scope).get_stored(ids).keys() != ids:
                raise NotFound("ids: one of them is not a memory of this user's, in this space")
            erased = self._forget(work, work.get(ids))
        return Forgotten(turns=erased.turns, distilled=erased.distilled)

    def _forget(self, work: UnitOfWork, records: Sequence[Record]) -> Erased:
        if not records:
            return Erased()
        with self.retracting(work) as retraction:
            derived = retraction.forget(records)
        turns = len(only(Turn, records))
        return Erased(turns=turns, distilled=len(records) - turns + derived)

    @contextmanager
    def retracting(self, work: UnitOfWork) -> Iterator[Retraction]:
        """Commits on leaving, and takes the same words out of all that Redis holds."""
        now = self.clock()
        yield (retraction := Retraction(work, self.encoder, now))
        _forget_names(work)
        reworded, again = work.reworded(), only(Turn, work.get(retraction.to_distil))
        replacements = {id: new for id, new in reworded.items() if new}
        self.sessions.mark_unsaid(replacements.values())
        self.sessions.replace_in_buffers(replacements)
        self._void_answers(work, reworded)
        with work.lease.transaction() as transaction:
            self.flags.note_retraction(transaction, work.stored.owner_key)
        work.commit()
        # Again, for a job that read the old words in between, and a compaction that began then.
        self._void_answers(work, reworded)
        with work.lease.transaction() as transaction:
            self.flags.note_retraction(transaction, work.stored.owner_key)
            self.queue.add_again(transaction, again, now.timestamp())

    def _void_answers(self, work: UnitOfWork, record_ids: Collection[str]) -> None:
        owner_key = work.stored.owner_key
        self.queue.void(owner_key, record_ids)
        with work.lease.transaction() as transaction:
            for parked in self.parking.all(owner_key):
                if parked.segment and not parked.segment.shown.isdisjoint(record_ids):
                    self.parking.remove(transaction, parked)
                    self.parking.add(
                        transaction, replace(parked, segment=Segment(parked.segment.turns))
                    )


def _forget_names(work: UnitOfWork) -> None:
    """A statement may call an entity by a name from a turn that is none of its sources."""
    reworded = work.reworded()
    texts = {id: new.text if isinstance(new, Turn) else "" for id, new in reworded.items()}
    borrowers = work.current(work.stored.with_names_from(texts))
    for statement in only(Statement, [*borrowers, *reworded.values()]):
        work.put(with_names_still_said(statement, texts))
