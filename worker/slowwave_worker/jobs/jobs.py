"""Serving owners in turn: claim the one who has waited longest, do a bounded step, let go."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import structlog
from redis import RedisError

from slowwave.replies import Flushed
from slowwave.requests import INBOX_STREAM
from slowwave_worker.distil import consolidation
from slowwave_worker.domain.ids import Owner
from slowwave_worker.errors import LeaseLost, Misconfigured, Unavailable
from slowwave_worker.ingest import indexing, intake
from slowwave_worker.parts import Parts
from slowwave_worker.storage.redis.backlog import Job
from slowwave_worker.storage.redis.leases import Lease

log = structlog.get_logger()

SHIFT_S = 2
WATCHED = 64


def work(parts: Parts, job: Job) -> bool:
    """Serve owners for a short shift. Says whether there may be more to do."""
    end = time.monotonic() + SHIFT_S
    while time.monotonic() < end:
        if job == "distil" and parts.meters.notice(consolidation.PAUSED):
            return False
        if not (claimed := parts.backlog.claim(job, parts.seconds())):
            return False
        owner, lease = claimed
        with lease, structlog.contextvars.bound_contextvars(owner=owner):
            if parts.backlog.due_count(job, parts.seconds()) > 1:
                parts.wake(job)
            _serve(parts, job, owner, lease)
    return True


def _serve(parts: Parts, job: Job, owner: str, lease: Lease) -> None:
    step, next_due = {
        "index": (indexing.index, indexing.next_due),
        "distil": (consolidation.distil, consolidation.next_due),
    }[job]
    try:
        step(parts, owner, lease)
        parts.backlog.reschedule(job, owner, lease, partial(next_due, parts, owner))
    except LeaseLost:
        log.warning("lease_lost", job=job)
    except (Unavailable, Misconfigured, RedisError) as error:
        why = "redis is not answering" if isinstance(error, RedisError) else str(error)
        log.warning("job_postponed", job=job, reason=why)
        lease.linger(consolidation.backoff_s(parts.settings.retry_s, 2))
    except Exception as error:
        log.exception("job_failed", job=job)
        failures = parts.backlog.count_failure(job, owner)
        if job == "index" and failures >= indexing.TRIES:
            indexing.give_up_on_first(
                parts, owner, lease, f"indexing failed ({type(error).__name__})"
            )
        else:
            lease.linger(consolidation.backoff_s(parts.settings.retry_s / 4, failures))


def tick(parts: Parts) -> None:
    """What beat asks for every moment: read the inbox, and wake workers for whatever is overdue."""
    end = time.monotonic() + SHIFT_S
    while time.monotonic() < end and intake.drain_inbox(parts):
        pass
    for job in ("index", "distil"):
        if parts.backlog.due_count(job, parts.seconds()):
            parts.wake(job)


def flush(parts: Parts, tenant: str, user_id: str | None) -> Iterator[None]:
    """Make all that has been published so far due. Yields for as long as any of it remains."""
    end = intake.inbox_end(parts)
    while end and intake.drain_inbox(parts, end, wait=True):
        yield
    now = parts.seconds()
    parts.wake("index")
    owners = (parts.backlog.flush(o, now, parts.wake) for o in _owners(parts, tenant, user_id))
    # Every owner is looked at once, to mark its work; after that, only the first few are watched.
    remaining = _unfinished(owners)
    while remaining:
        parts.store.ping()
        yield
        watched: list[Iterator[None]] = []
        while remaining and not watched:
            watched, remaining = _unfinished(remaining[:WATCHED]), remaining[WATCHED:]
        remaining = watched + remaining


def _unfinished(flushes: Iterable[Iterator[None]]) -> list[Iterator[None]]:
    return [each for each in flushes if list(islice(each, 1))]


def _owners(parts: Parts, tenant: str, user_id: str | None) -> list[str]:
    return [Owner(tenant, user_id).key] if user_id else parts.backlog.owners(tenant)


def outstanding(parts: Parts, tenant: str, user_id: str | None, *, done: bool) -> Flushed:
    load = parts.backlog.load(_owners(parts, tenant, user_id))
    unread = 0 if done else parts.redis.xlen(INBOX_STREAM)
    pending = load.unindexed + load.undistilled + unread
    parked = parts.parking.turns(tenant, user_id)
    return Flushed(done=done, pending=pending, parked=parked, distiller=parts.distiller.name)
