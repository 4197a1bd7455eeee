"""Sending work round again: what was parked, and what another distiller read."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from slowwave import replies
from slowwave_worker.batching import batched
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.owner import Owner, scope_of
from slowwave_worker.errors import Contended, NotFound
from slowwave_worker.ingest.inbox import InboxReader
from slowwave_worker.storage.redis.database import Database, Transaction
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.inbox import Entry
from slowwave_worker.storage.redis.index_queue import IndexQueue
from slowwave_worker.storage.redis.leases import Leases
from slowwave_worker.storage.redis.parking import Parked, Parking
from slowwave_worker.storage.store import Store

TURNS_PER_WRITE = 5000


@dataclass(frozen=True)
class Replayer:
    parking: Parking
    leases: Leases
    inbox: InboxReader
    index_queue: IndexQueue
    distil_queue: DistilQueue
    flags: Flags
    clock: Clock

    def parked(self, tenant: str, user_id: str | None) -> replies.ParkedWork:
        found = self.parking.all(scope_of(tenant, user_id))
        shown = [replies.Parked.model_validate(work, from_attributes=True) for work in found]
        return replies.ParkedWork(parked=shown)

    def replay(self, tenant: str, user_id: str | None) -> int:
        """Queue parked work again, and end any pause. Returns the number of turns."""
        self.flags.model_pause.clear()
        return self._requeue_each(self.parking.all(scope_of(tenant, user_id)))

    def replay_due(self) -> int:
        """Queue again what was parked through an outage, once its time has come."""
        return self._requeue_each(self.parking.due(self.clock()))

    def _requeue_each(self, parked: Iterable[Parked]) -> int:
        turns = 0
        for listed in parked:
            # Read again under the write lease, so that nothing erased meanwhile is queued.
            with self.leases.for_writing(listed.owner_key) as lease:
                while work := self.parking.get(listed.tenant, listed.id):
                    with suppress(Contended):
                        with lease.transaction() as transaction:
                            requeued = self._requeue(transaction, work)
                        turns += requeued
                        break
        return turns

    def _requeue(self, transaction: Transaction, work: Parked) -> int:
        self.parking.remove(transaction, work)
        if work.stage == "inbox":
            return self.inbox.accept(transaction, [Entry(work.id, work.body.encode())])
        if work.segment:
            now = self.clock().timestamp()
            self.distil_queue.resume(transaction, work.owner_key, work.segment, now)
        self.index_queue.put(transaction, work.owner_key, work.queued)
        return work.turns

    def discard(self, tenant: str, parked_id: str) -> None:
        if (work := self.parking.get(tenant, parked_id)) is None:
            raise NotFound("there is no parked work with that id")
        with self.leases.for_writing(work.owner_key) as lease:
            if work := self.parking.get(tenant, parked_id):
                with lease.transaction() as transaction:
                    self.parking.remove(transaction, work)
                    self.flags.needs_compaction.set_in(transaction, "erasure")


@dataclass(frozen=True)
class Redistiller:
    store: Store
    database: Database
    queue: DistilQueue
    distiller_name: str
    clock: Clock

    def redistil(self, tenant: str, user_id: str | None) -> int:
        """Queue the turns that the distiller now in use has not read. Returns how many."""
        queued = 0
        for owner in [Owner(tenant, user_id)] if user_id else self.store.owners(tenant):
            turns = self.store.of(owner.key).turns()
            unread = [turn for turn in turns if turn.distiller != self.distiller_name]
            unread.sort(key=lambda turn: (turn.arrived, turn.id))
            for batch in batched(unread, TURNS_PER_WRITE):
                with self.database.transaction() as transaction:
                    self.queue.add_again(transaction, batch, self.clock().timestamp())
            queued += len(unread)
        return queued
