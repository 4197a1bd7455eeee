"""Work that failed, set aside where an admin can see it, replay it or discard it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal
from uuid import uuid4

import msgspec
from redis import Redis
from redis.client import Pipeline

from slowwave_worker.domain.ids import Owner
from slowwave_worker.domain.segments import Waiting
from slowwave_worker.storage.redis.backlog import Queued

PARKED = "slowwave:parked"


class Parked(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    stage: Literal["inbox", "index", "distil"]
    tenant: str
    user_id: str | None
    reason: str
    at: datetime
    retry_at: datetime | None = None
    id: str = msgspec.field(default_factory=lambda: uuid4().hex)
    body: str = ""  # an inbox entry, less its secrets
    queued: tuple[Queued, ...] = ()
    waiting: tuple[Waiting, ...] = ()

    @property
    def turns(self) -> int:
        return len(self.queued) + len(self.waiting) or 1

    @property
    def field(self) -> str:
        """Carries the owner and the size, so that counting reads no entry."""
        return f"{_prefix(self.tenant, self.user_id)}{self.id}:{self.turns}"


def _prefix(tenant: str | None, user_id: str | None) -> str:
    if tenant is None:
        return ""
    return f"{Owner(tenant, user_id).key}:" if user_id else f"{tenant}:"


class Parking:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def add(self, pipe: Pipeline, work: Parked) -> None:
        pipe.hset(PARKED, work.field, msgspec.json.encode(work))

    def remove(self, pipe: Pipeline, work: Parked) -> None:
        pipe.hdel(PARKED, work.field)

    def scan(self, tenant: str | None, user_id: str | None = None) -> Iterator[Parked]:
        found = dict(self._redis.hscan_iter(PARKED, f"{_prefix(tenant, user_id)}*", count=1000))
        return (msgspec.json.decode(entry, type=Parked) for entry in found.values())

    def turns(self, tenant: str | None, user_id: str | None = None) -> int:
        prefix = _prefix(tenant, user_id)
        fields = map(str, self._redis.hkeys(PARKED))
        return sum(int(field.rpartition(":")[2]) for field in fields if field.startswith(prefix))
