"""What waits at a stage and since when, by owner and by tenant, so that counting is free."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from slowwave_worker.domain.owner import tenant_of
from slowwave_worker.storage.redis.database import Database, Transaction

TENANTS = "slowwave:tenants"


class Load(NamedTuple):
    turns: int
    oldest: float | None


class Pending:
    """A scope is an owner's key, or a tenant."""

    def __init__(self, database: Database, stage: str) -> None:
        self._database = database
        self._stage = stage

    def key(self, scope: str) -> str:
        return f"slowwave:{self._stage}:{scope}"

    def add(self, transaction: Transaction, owner_key: str, since: Mapping[str, float]) -> None:
        scored = [part for id, moment in since.items() for part in (moment, id)]
        for scope in (owner_key, tenant_of(owner_key)):
            transaction.add_many(["ZADD", self.key(scope), "NX"], scored)
        transaction.add("SADD", TENANTS, tenant_of(owner_key))

    def remove(self, transaction: Transaction, owner_key: str, ids: Collection[str]) -> None:
        for scope in (owner_key, tenant_of(owner_key)):
            transaction.add_many(["ZREM", self.key(scope)], ids)

    def all(self, scope: str) -> dict[str, float]:
        scored = self._database.read("ZRANGE", self.key(scope), 0, -1, "WITHSCORES")
        return dict(zip(scored[::2], map(float, scored[1::2]), strict=True))

    def count(self, scope: str, up_to: float | str = "+inf") -> int:
        return int(self._database.read("ZCOUNT", self.key(scope), "-inf", up_to))

    def newest(self, scope: str) -> float | None:
        last = self._database.read("ZRANGE", self.key(scope), -1, -1, "WITHSCORES")
        return float(last[1]) if last else None

    def load(self, scope: str | None) -> Load:
        """With None, every tenant's."""
        scopes: Iterable[str] = [scope] if scope else self._database.read("SMEMBERS", TENANTS)
        keys = [self.key(each) for each in scopes]
        counts = self._database.read_many(("ZCARD", key) for key in keys)
        firsts = self._database.read_many(("ZRANGE", key, 0, 0, "WITHSCORES") for key in keys)
        return Load(sum(counts), min((float(first[1]) for first in firsts if first), default=None))
