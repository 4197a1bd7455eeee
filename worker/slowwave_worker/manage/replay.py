"""Sending work round again: what was parked, and what an older distiller read."""

from collections.abc import Iterable
from functools import partial

from redis.client import Pipeline

from slowwave_worker.batching import batched
from slowwave_worker.distil import consolidation
from slowwave_worker.domain.ids import Owner
from slowwave_worker.domain.lifecycle import has_come
from slowwave_worker.errors import NotFound
from slowwave_worker.ingest import intake
from slowwave_worker.parts import Parts
from slowwave_worker.storage.qdrant.points import TURNS
from slowwave_worker.storage.redis.backlog import as_waiting
from slowwave_worker.storage.redis.parking import PARKED, Parked


def replay(parts: Parts, tenant: str, user_id: str | None) -> int:
    """Queue parked work again, and end any pause. Returns the number of turns."""
    parts.meters.retract(consolidation.PAUSED)
    return _requeue(parts, parts.parking.scan(tenant, user_id))


def replay_due(parts: Parts) -> int:
    """Queue again what was parked through an outage, once its time has come."""
    return _requeue(
        parts, (w for w in parts.parking.scan(None) if has_come(w.retry_at, parts.clock()))
    )


def _requeue(parts: Parts, parked: Iterable[Parked]) -> int:
    turns = 0
    for work in sorted(parked, key=lambda work: work.at):
        owner = Owner(work.tenant, work.user_id or "").key
        # Under the write lease, so that an erasure cannot pass between the look and the queue.
        with parts.leases.wait_for(f"write:{owner}") as lease:
            if not parts.redis.hexists(PARKED, work.field):
                continue
            if work.stage == "inbox":
                done = partial(parts.parking.remove, work=work)
                turns += intake.admit(parts, lease, work.body, f"replay-{work.id}", done)
            else:
                lease.commit(partial(_unpark, parts, owner, work))
                turns += work.turns
    if turns:
        parts.wake("index")
        parts.wake("distil")
    return turns


def _unpark(parts: Parts, owner: str, work: Parked, pipe: Pipeline) -> None:
    parts.parking.remove(pipe, work)
    parts.backlog.add_waiting(pipe, owner, work.waiting, parts.seconds(), at_once=True)
    if work.queued:
        parts.backlog.enqueue(pipe, owner, work.queued, parts.seconds())


def discard(parts: Parts, tenant: str, parked_id: str) -> None:
    work = next((work for work in parts.parking.scan(tenant) if work.id == parked_id), None)
    if work is None:
        raise NotFound("there is no parked work with that id")
    parts.redis.hdel(PARKED, work.field)


def redistil(parts: Parts, tenant: str, user_id: str | None) -> int:
    """Queue the turns that the distiller now in use has not read. Returns how many."""
    queued = 0
    for user in [user_id] if user_id else [a.user_id for a in parts.store.accounts(tenant)]:
        owner = Owner(tenant, user).key
        turns = (t for t in parts.store.of(owner).all(TURNS) if t.distiller != parts.distiller.name)
        for batch in batched(map(as_waiting, turns), 5000):
            pipe = parts.redis.pipeline()
            parts.backlog.add_waiting(pipe, owner, batch, parts.seconds())
            pipe.execute()
            queued += len(batch)
    parts.wake("distil")
    return queued
