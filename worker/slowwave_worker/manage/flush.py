"""Waiting until all that has been published is indexed, and distilled or parked, and reconciled."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from slowwave.replies import Flushed
from slowwave_worker.domain.owner import scope_of
from slowwave_worker.errors import Unavailable
from slowwave_worker.ingest.inbox import InboxReader
from slowwave_worker.ingest.index import IMPORT_THRESHOLD_TURNS
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.flags import Flag
from slowwave_worker.storage.redis.index_queue import IndexQueue
from slowwave_worker.storage.redis.parking import Parking
from slowwave_worker.storage.redis.pending import Pending
from slowwave_worker.storage.redis.reconcile_queue import ReconcileQueue
from slowwave_worker.storage.store import Store

INDEXING_PATIENCE_S, POLL_S = 5, 0.02


@dataclass(frozen=True)
class Flusher:
    inbox: InboxReader
    index_queue: IndexQueue
    distil_queue: DistilQueue
    reconcile_queue: ReconcileQueue
    model_pause: Flag
    parking: Parking
    store: Store
    distiller_name: str
    calls_a_model: bool
    notify: Callable[[str], object]

    def flush(self, tenant: str, user_id: str | None) -> Iterator[None]:
        """Yields for as long as any of it remains, so that the caller decides how to wait."""
        scope = scope_of(tenant, user_id)
        yield from self.inbox.catching_up(tenant, user_id)
        self.notify("index")
        if self.calls_a_model:
            yield from self._distilling_while_indexing(scope)
        for pending in (self.index_queue.pending, self.index_queue.pending_uses):
            yield from self._draining(pending, scope, pending.newest(scope))
        if (newest := self.distil_queue.pending.newest(scope)) is not None:
            self.distil_queue.flush(scope, newest)
            self.notify("distil")
            yield from self._draining(self.distil_queue.pending, scope, newest)
        yield from self._reconciling(scope)

    def wait_until_indexed(self, tenant: str, user_id: str) -> None:
        """For a call that must not overlook what has just been said."""
        pending, scope = self.index_queue.pending, scope_of(tenant, user_id)
        self.inbox.catch_up(tenant, user_id)
        give_up = time.monotonic() + INDEXING_PATIENCE_S
        for _ in self._draining(pending, scope, pending.newest(scope)):
            if time.monotonic() > give_up:
                raise Unavailable("the index", "is behind on this user's turns: try again shortly")
            time.sleep(POLL_S)

    def _reconciling(self, scope: str) -> Iterator[None]:
        """Everything is stored by now, so a model that fails or asks for time is not waited for."""
        if owner_keys := self.reconcile_queue.hurry(scope):
            self.notify("reconcile")
        while self.reconcile_queue.any_hurried(owner_keys) and not self.model_pause.get():
            self.store.ping()
            yield

    def _distilling_while_indexing(self, scope: str) -> Iterator[None]:
        """The model need not wait for all of an import: what is indexed can go ahead."""
        unindexed = self.index_queue.pending
        last, released = unindexed.newest(scope), None
        while last and unindexed.count(scope, last) >= IMPORT_THRESHOLD_TURNS:
            if (oldest := unindexed.load(scope).oldest) and oldest != released:
                self.distil_queue.flush(scope, math.nextafter(released := oldest, 0))
                self.notify("distil")
            self.store.ping()
            yield

    def _draining(self, pending: Pending, scope: str, up_to: float | None) -> Iterator[None]:
        while up_to is not None and pending.count(scope, up_to):
            self.store.ping()  # it is better to say that it is down than to wait in vain
            yield

    def outstanding(self, tenant: str, user_id: str | None, *, done: bool) -> Flushed:
        scope = scope_of(tenant, user_id)
        queued = self.index_queue.pending.count(scope) + self.distil_queue.pending.count(scope)
        return Flushed(
            done=done,
            pending=queued + (0 if done else self.inbox.stream.length()),
            parked=self.parking.turns(scope),
            distiller=self.distiller_name,
        )
