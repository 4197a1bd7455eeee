"""Whose last writer has not finished. On a cluster, its last write may be on one replica only."""

from contextlib import suppress

from slowwave_worker.errors import LeaseLost, Unavailable
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.leases import Lease

KEY = "slowwave:unfinished-writers"


class UnfinishedWriters:
    def __init__(self, database: Database) -> None:
        self._database = database

    def has(self, owner_key: str) -> bool:
        return bool(self._database.read("SISMEMBER", KEY, owner_key))

    def add(self, lease: Lease, owner_key: str) -> None:
        with lease.transaction() as transaction:
            transaction.add("SADD", KEY, owner_key)

    def remove(self, lease: Lease, owner_key: str) -> None:
        """If this fails, the next writer only levels for nothing."""
        with suppress(Unavailable, LeaseLost), lease.transaction() as transaction:
            transaction.add("SREM", KEY, owner_key)
