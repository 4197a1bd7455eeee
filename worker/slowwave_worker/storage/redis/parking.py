"""Work that failed, set aside where an admin can see it, replay it or discard it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal
from uuid import uuid4

import msgspec

from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.segment import Segment
from slowwave_worker.storage.redis.database import Database, Transaction, encode
from slowwave_worker.storage.redis.index_queue import Queued

ENTRIES = "slowwave:parked-work"
TURN_COUNTS = "slowwave:parked-turns"
RETRIES = "slowwave:parked-retries"
EVERYONE = "*"


class Parked(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """It holds one of `body`, `queued` and `segment`, by its stage."""

    stage: Literal["inbox", "index", "distil"]
    tenant: str
    user_id: str | None
    reason: str
    at: datetime
    retry_at: datetime | None = None
    id: str = msgspec.field(default_factory=lambda: uuid4().hex)
    body: str = ""  # an inbox entry, less its secrets
    queued: tuple[Queued, ...] = ()
    segment: Segment | None = None

    @property
    def turns(self) -> int:
        return len(self.segment.turns if self.segment else self.queued) or 1

    @property
    def owner_key(self) -> str:
        return Owner(self.tenant, self.user_id or "").key

    @property
    def field(self) -> str:
        return f"{self.tenant} {self.id}"


decode = msgspec.json.Decoder(Parked).decode


def _fields(scope: str) -> str:
    return f"slowwave:parked-by:{scope}"


class Parking:
    """A scope is an owner's key, a tenant, or None for everyone."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, transaction: Transaction, work: Parked) -> None:
        transaction.add("HSET", ENTRIES, work.field, encode(work))
        if work.retry_at:
            transaction.add("ZADD", RETRIES, work.retry_at.timestamp(), work.field)
        self._count(transaction, work, "SADD", work.turns)

    def remove(self, transaction: Transaction, work: Parked) -> None:
        """The transaction fails with `Contended` if the work is no longer there."""
        transaction.expect(["HEXISTS", ENTRIES, work.field], 1)
        transaction.add("HDEL", ENTRIES, work.field)
        transaction.add("ZREM", RETRIES, work.field)
        self._count(transaction, work, "SREM", -work.turns)

    def add_if_absent(self, work: Parked) -> bool:
        if self.get(work.tenant, work.id):
            return False
        with self._database.transaction() as transaction:
            transaction.expect(["HEXISTS", ENTRIES, work.field], 0)
            self.add(transaction, work)
        return True

    @staticmethod
    def _count(transaction: Transaction, work: Parked, command: str, turns: int) -> None:
        for scope in (work.owner_key, work.tenant, EVERYONE):
            transaction.add(command, _fields(scope), work.field)
            transaction.add("tally", TURN_COUNTS, scope, turns)

    def get(self, tenant: str, id: str) -> Parked | None:
        return next(iter(self._read([f"{tenant} {id}"])), None)

    def all(self, scope: str | None) -> list[Parked]:
        return self._read(list(self._database.read("SMEMBERS", _fields(scope or EVERYONE))))

    def due(self, now: datetime) -> list[Parked]:
        return self._read(self._database.read("ZRANGEBYSCORE", RETRIES, "-inf", now.timestamp()))

    def _read(self, fields: Sequence[str]) -> list[Parked]:
        entries = self._database.read("HMGET", ENTRIES, *fields) if fields else []
        return sorted((decode(entry) for entry in entries if entry), key=lambda work: work.at)

    def turns(self, scope: str | None) -> int:
        return int(self._database.read("HGET", TURN_COUNTS, scope or EVERYONE) or 0)
