"""Which jobs are due, and who holds each. Owners take turns; `lua/jobs.lua` has the steps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple
from uuid import uuid4

from slowwave_worker.storage.redis import leases as lease_keys
from slowwave_worker.storage.redis.database import Transaction
from slowwave_worker.storage.redis.leases import Lease, Leases

QueueName = Literal["index", "distil", "reconcile"]

AT_ONCE = 0.0
LIVE_PRIORITY = -1.0


@dataclass(frozen=True)
class Job:
    """A claimed job. Unless it is released or postponed, it comes back when its lease runs out."""

    queue: str
    id: str
    lease: Lease

    @property
    def owner_key(self) -> str:
        return owner_of(self.id)

    def release(self, transaction: Transaction, due: float | None) -> None:
        """Let go until `due`; with None, until there is new work."""
        transaction.add(
            "release_job", self.queue, self.id, self.lease.key, "" if due is None else due
        )

    def release_while_any(self, transaction: Transaction, *keys: str) -> None:
        """Let go. The job is ready again if any of the keys that hold its work still exists."""
        transaction.add("release_job", self.queue, self.id, self.lease.key, "", *keys)

    def postpone(self, transaction: Transaction, seconds: float) -> None:
        """Let go, and keep everyone off it for a while, whatever new work arrives."""
        transaction.add("postpone_job", self.queue, self.id, self.lease.key, int(seconds * 1000))


class Claimed(NamedTuple):
    jobs: list[Job]  # all of one owner
    more_are_ready: bool


def owner_of(job_id: str) -> str:
    return job_id.partition("/")[0]


class JobQueue:
    def __init__(self, leases: Leases, name: QueueName, held_up_by: Sequence[str] = ()) -> None:
        self.name = name
        self._leases = leases
        self._database = leases.database
        self._key = f"slowwave:jobs:{name}"
        self._lease_prefix = f"{lease_keys.PREFIX}{name}:"
        self._held_up_by = [lease_keys.MAINTENANCE, *held_up_by]

    def schedule(
        self,
        transaction: Transaction,
        job_id: str,
        due: float = AT_ONCE,
        priority: float = LIVE_PRIORITY,
    ) -> None:
        """Say that a job has new work. Negative priorities go before any owner's other jobs."""
        transaction.add("schedule_job", self._key, job_id, due, priority)

    def hurry(self, transaction: Transaction, job_id: str) -> None:
        transaction.add("hurry_job", self._key, job_id)

    def revoke(self, transaction: Transaction, job_id: str) -> None:
        """Take a job from whoever holds it, and offer it again."""
        transaction.add("postpone_job", self._key, job_id, self._lease_prefix + job_id, 0)

    @contextmanager
    def claim(self, now: float, most: int = 1) -> Iterator[Claimed]:
        """The next owner's most urgent jobs, in one atomic step, however many are in flight."""
        token = uuid4().hex
        more, *ids = self._database.run(
            "claim_jobs", self._key, self._lease_prefix, token, self._leases.lifetime_ms,
            now, most, *self._held_up_by,
        )  # fmt: skip
        jobs = [
            Job(self._key, id, Lease(self._leases, self._lease_prefix + id, token)) for id in ids
        ]
        for job in jobs:
            self._leases.start_renewing(job.lease)
        try:
            yield Claimed(jobs, bool(more))
        finally:
            for job in jobs:
                self._leases.stop_renewing(job.lease)

    def has_due_jobs(self, now: float) -> bool:
        return bool(self._database.run("has_due_jobs", self._key, now, *self._held_up_by))

    def revoke_all(self) -> None:
        """For a process that knows every holder to be dead."""
        with self._database.transaction() as transaction:
            for job_id in self._database.read("ZRANGE", f"{self._key}:claimed", 0, -1):
                self.revoke(transaction, job_id)
