"""Who was erased lately, and at which fence.

A fence keeps a late write off newer points, but an erased user has none. So what a stalled worker
or a frozen Qdrant node writes afterwards has to be found, by its older fence, and erased again.
"""

from slowwave_worker.storage.redis.database import Database, Transaction

KEY = "slowwave:erasures"
KEPT_MS = 7 * 86_400_000  # a fence is a time in milliseconds


class Erasures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, transaction: Transaction, owner_key: str, fence: int) -> None:
        transaction.add("ZADD", KEY, fence, owner_key)
        transaction.add("ZREMRANGEBYSCORE", KEY, "-inf", fence - KEPT_MS)
        transaction.add("PEXPIRE", KEY, KEPT_MS)

    def fence_of(self, owner_key: str) -> int:
        """0 if the owner was not erased."""
        return int(self._database.read("ZSCORE", KEY, owner_key) or 0)

    def fences(self) -> dict[str, int]:
        """By owner key."""
        flat = self._database.read("ZRANGE", KEY, 0, -1, "WITHSCORES")
        return dict(zip(flat[::2], map(int, flat[1::2]), strict=True))
