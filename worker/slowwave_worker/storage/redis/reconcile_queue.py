"""The statements that wait for each owner's reconcile job: their ids, by when each is due.

Routine ones, from a live chat, wait a day. Urgent ones were stored without a sight of what they
may clash with, and `flush` waits for them.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from slowwave_worker.domain.owner import tenant_of
from slowwave_worker.storage.redis.database import Database, Transaction
from slowwave_worker.storage.redis.job_queue import AT_ONCE, Job, JobQueue

IDS_READ = 200


class Unreconciled(NamedTuple):
    ids: list[str]
    is_urgent: bool
    due: float | None


def _routine(owner_key: str) -> str:
    return f"slowwave:to-reconcile:{owner_key}"


def _urgent(owner_key: str) -> str:
    return f"slowwave:to-reconcile-soon:{owner_key}"


def _urgent_owners(tenant: str) -> str:
    return f"slowwave:owners-to-reconcile-soon:{tenant}"


class ReconcileQueue:
    def __init__(self, database: Database, jobs: JobQueue) -> None:
        self._database = database
        self.jobs = jobs

    def add(
        self,
        transaction: Transaction,
        owner_key: str,
        ids: Collection[str],
        due: float,
        *,
        is_urgent: bool,
    ) -> None:
        if not ids:
            return
        key = _urgent(owner_key) if is_urgent else _routine(owner_key)
        transaction.add_many(["ZADD", key, "NX"], (part for id in ids for part in (due, id)))
        if is_urgent:
            transaction.add("SADD", _urgent_owners(tenant_of(owner_key)), owner_key)
        # The job works out when it is really due, so it is never wrong to wake it early.
        self.jobs.schedule(transaction, owner_key, min(due, self.read(owner_key).due or due))

    def read(self, owner_key: str) -> Unreconciled:
        """Urgent ones are due together, once no more have come for a while, or if hurried."""
        urgent, last_urgent, routine = self._database.read_many(
            [
                ("ZRANGE", _urgent(owner_key), 0, IDS_READ - 1, "WITHSCORES"),
                ("ZRANGE", _urgent(owner_key), -1, -1, "WITHSCORES"),
                ("ZRANGE", _routine(owner_key), 0, IDS_READ - 1, "WITHSCORES"),
            ]
        )
        if urgent:
            is_hurried = float(urgent[1]) == AT_ONCE
            return Unreconciled(urgent[::2], True, AT_ONCE if is_hurried else float(last_urgent[1]))
        return Unreconciled(routine[::2], False, float(routine[1]) if routine else None)

    def finish(self, transaction: Transaction, job: Job, done: Unreconciled) -> None:
        """A routine pass is the day's only one, so it leaves nothing behind."""
        owner_key = job.owner_key
        if done.is_urgent:
            transaction.add_many(["ZREM", _urgent(owner_key)], done.ids)
            owners = _urgent_owners(tenant_of(owner_key))
            transaction.add("unless_exists", _urgent(owner_key), "SREM", owners, owner_key)
        else:
            transaction.add("DEL", _routine(owner_key))
        job.release_while_any(transaction, _urgent(owner_key), _routine(owner_key))

    def put_off(self, transaction: Transaction, job: Job, until: float) -> None:
        """Nor does `flush` wait for them any longer."""
        for key in (_urgent(job.owner_key), _routine(job.owner_key)):
            self._set_due(transaction, key, until, "GT")
        job.release(transaction, until)

    def hurry(self, scope: str) -> list[str]:
        """Make the urgent ones of an owner or a tenant due now. Returns whose they are."""
        owner_keys = self._database.read("SMEMBERS", _urgent_owners(tenant_of(scope)))
        owner_keys = [key for key in owner_keys if scope in (key, tenant_of(key))]
        with self._database.transaction() as transaction:
            for owner_key in owner_keys:
                self._set_due(transaction, _urgent(owner_key), AT_ONCE, "LT")
                self.jobs.hurry(transaction, owner_key)
        return list(owner_keys)

    def _set_due(self, transaction: Transaction, key: str, due: float, only_if: str) -> None:
        scored = (part for id in self._database.read("ZRANGE", key, 0, -1) for part in (due, id))
        transaction.add_many(["ZADD", key, "XX", only_if], scored)

    def any_hurried(self, owner_keys: Sequence[str]) -> bool:
        counts = (("ZCOUNT", _urgent(key), AT_ONCE, AT_ONCE) for key in owner_keys)
        return any(self._database.read_many(counts))

    def erase(self, transaction: Transaction, owner_key: str) -> None:
        transaction.add("DEL", _urgent(owner_key), _routine(owner_key))
        transaction.add("SREM", _urgent_owners(tenant_of(owner_key)), owner_key)
        self.jobs.revoke(transaction, owner_key)
        self.jobs.hurry(transaction, owner_key)  # whoever claims it finds it empty, and ends it
