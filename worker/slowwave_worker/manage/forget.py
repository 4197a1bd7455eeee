"""Forgetting: every change that takes words away goes through `retracting`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from slowwave.replies import Erased
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.entities import with_names_still_said
from slowwave_worker.domain.record import only
from slowwave_worker.domain.segment import Segment
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.manage.retraction import Retraction
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.flags import Flag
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
    needs_compaction: Flag
    clock: Clock

    def forget(self, tenant: str, id: str) -> Erased:
        with self.store.writing(self.store.owner_key_of(tenant, id)) as work:
            record = work.require(id)
            with self.retracting(work) as retraction:
                if isinstance(record, Turn):
                    return Erased(turns=1, distilled=retraction.forget_turns([record]))
                retraction.forget_distilled(record)
                return Erased(distilled=1)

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
        self.needs_compaction.set("erasure")
        work.commit()
        # Again, for a job that read the old words in between, and a compaction that began then.
        self._void_answers(work, reworded)
        with work.lease.transaction() as transaction:
            self.needs_compaction.set_in(transaction, "erasure")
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
