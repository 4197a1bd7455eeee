"""Serving a queue: claim the next owner's jobs, run one bounded step, and go round again."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import structlog

from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.retries import backoff_s
from slowwave_worker.errors import LeaseLost, Misconfigured, Unavailable
from slowwave_worker.storage.redis.job_queue import Job, JobQueue
from slowwave_worker.storage.redis.metrics import Metrics

log = structlog.get_logger()

SHIFT_S = 2  # then the thread goes back to Celery, so that a worker can be stopped
OUTAGE_FAILURES, BUG_FAILURES = 2, 5  # how far to back off, in failures


@dataclass(frozen=True)
class JobRunner:
    queue: JobQueue
    step: Callable[[Sequence[Job]], None]  # it releases or postpones each job, or raises
    jobs_per_claim: int
    feeds: JobQueue | None  # the queue that this one's steps add to
    notify: Callable[[str], object]
    metrics: Metrics
    retry_s: float
    clock: Clock

    def work(self) -> bool:
        """Serve for a short shift. Says whether there may be more to do."""
        end = time.monotonic() + SHIFT_S
        while time.monotonic() < end:
            with self.queue.claim(self.clock().timestamp(), self.jobs_per_claim) as claimed:
                if not claimed.jobs:
                    return False
                if claimed.more_are_ready:
                    self.notify(self.queue.name)
                self._run(claimed.jobs)
            self.metrics.save()
            if self.feeds and self.feeds.has_due_jobs(self.clock().timestamp()):
                self.notify(self.feeds.name)
        return True

    def _run(self, jobs: Sequence[Job]) -> None:
        with structlog.contextvars.bound_contextvars(owner=jobs[0].owner_key, job=self.queue.name):
            try:
                self.step(jobs)
            except LeaseLost:
                log.warning("lease_lost")
                self._postpone(jobs, 0)
            except (Unavailable, Misconfigured) as error:
                log.warning("job_postponed", reason=str(error))
                self._postpone(jobs, backoff_s(self.retry_s, OUTAGE_FAILURES))
            except Exception:
                log.exception("job_failed")
                self._postpone(jobs, backoff_s(self.retry_s, BUG_FAILURES))

    @staticmethod
    def _postpone(jobs: Sequence[Job], seconds: float) -> None:
        for job in jobs:
            with suppress(LeaseLost), job.lease.transaction() as transaction:
                job.postpone(transaction, seconds)
