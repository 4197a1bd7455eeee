"""The work that is due, in Redis. A Celery message only says to come and look here.

Each owner has a queue of turns to index and a set of turns to distil. For each of these two jobs,
a sorted set holds every owner with work, by when it is due, so that owners take turns.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, Literal, NamedTuple

import msgspec
from redis import Redis
from redis.client import Pipeline

from slowwave_worker.domain.ids import digest, tenant_of
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.segments import Waiting
from slowwave_worker.storage.redis.leases import Lease, Leases

Job = Literal["index", "distil"]

SIZE = "slowwave:backlog"
WINDOW = 600
FLUSH_MEMORY_S = 3600


class Queued(msgspec.Struct, frozen=True, omit_defaults=True):
    """An accepted turn on its way to the store."""

    turn: Record
    request_id: str = ""
    opening: int = 0  # on a request's first turn: how many turns may be a history sent again


class Use(NamedTuple):
    record_id: str
    asker: str
    at: float


class Load(NamedTuple):
    unindexed: int
    undistilled: int
    oldest: float | None


decode = msgspec.json.Decoder(Queued).decode


def _queue(owner: str) -> str:
    return f"slowwave:queue:{owner}"


def _waiting(owner: str) -> str:
    return f"slowwave:waiting:{owner}"


def _uses(owner: str) -> str:
    return f"slowwave:uses:{owner}"


def _flushed(owner: str) -> str:
    return f"slowwave:flushed:{owner}"


def _due(job: Job) -> str:
    return f"slowwave:due:{job}"


def _member(turn: Waiting) -> str:
    return f"{turn.turn_id} {turn.session} {turn.tokens}"


def as_waiting(turn: Record) -> Waiting:
    session = digest(turn.sources[0].session_id, size=8)
    return Waiting(turn.id, session, len(turn.text.encode()) // 4 + 1, turn.arrived)


class Backlog:
    def __init__(self, redis: Redis, leases: Leases) -> None:
        self._redis = redis
        self._leases = leases

    # Whose turn it is

    def claim(self, job: Job, now: float) -> tuple[str, Lease] | None:
        """The owner who has waited longest and whom nobody is serving."""
        for page in count():
            owners = self._redis.zrangebyscore(_due(job), "-inf", now, page * 50, 50)
            if not owners:
                break
            for owner in map(str, owners):
                if lease := self._leases.take(f"{job}:{owner}"):
                    return owner, lease
        return None

    def due_count(self, job: Job, now: float) -> int:
        return self._redis.zcount(_due(job), "-inf", now)

    def reschedule(
        self, job: Job, owner: str, lease: Lease, next_due: Callable[[], float | None]
    ) -> None:
        """Send the owner to the back of the line, or out of it. New work makes this look again."""

        def step(pipe: Pipeline) -> None:
            if (due := next_due()) is None:
                pipe.zrem(_due(job), owner)
            else:
                pipe.zadd(_due(job), {owner: due})

        inputs = (_queue, _uses) if job == "index" else (_waiting, _flushed)
        lease.commit(step, watching=[key(owner) for key in inputs])

    def count_failure(self, job: Job, owner: str, lasts_s: int = 3600) -> int:
        """How many tries in a row have now failed."""
        key = f"slowwave:failures:{job}:{owner}"
        pipe = self._redis.pipeline()
        pipe.incr(key)
        pipe.expire(key, lasts_s)
        return int(pipe.execute()[0])

    def failures(self, job: Job, owner: str) -> int:
        return int(self._redis.get(f"slowwave:failures:{job}:{owner}") or 0)

    def clear_failures(self, pipe: Pipeline, job: Job, owner: str) -> None:
        pipe.delete(f"slowwave:failures:{job}:{owner}")

    # Turns to index

    def size(self, owner: str) -> tuple[int, int, int]:
        """The turns and bytes queued in all, and this owner's turns."""
        pipe = self._redis.pipeline(transaction=False)
        pipe.hmget(SIZE, ["turns", "bytes"])
        pipe.llen(_queue(owner))
        (turns, size), own = pipe.execute()
        return int(turns or 0), int(size or 0), own

    def enqueue(self, pipe: Pipeline, owner: str, items: Sequence[Queued], now: float) -> None:
        entries = [msgspec.json.encode(item) for item in items]
        pipe.rpush(_queue(owner), *entries)
        self._resize(pipe, entries, 1)
        pipe.zadd(_due("index"), {owner: now}, nx=True)

    def peek(self, owner: str, most: int = 0) -> list[Queued]:
        return [decode(entry) for entry in self._redis.lrange(_queue(owner), 0, most - 1)]

    def dequeue(self, pipe: Pipeline, owner: str, items: Sequence[Queued]) -> None:
        """Take these items off the front of the queue."""
        pipe.ltrim(_queue(owner), len(items), -1)
        self._resize(pipe, [msgspec.json.encode(item) for item in items], -1)

    def withdraw(self, owner: str, lease: Lease, chosen: Callable[[Record], bool]) -> list[Record]:
        """Take turns out from anywhere in the queue. No worker may hold a claim on it."""
        found = {place: item for place, item in enumerate(self.peek(owner)) if chosen(item.turn)}

        def step(pipe: Pipeline) -> None:
            for place in found:
                pipe.lset(_queue(owner), place, "")
            pipe.lrem(_queue(owner), 0, "")
            self._resize(pipe, [msgspec.json.encode(item) for item in found.values()], -1)

        lease.commit(step)
        return [item.turn for item in found.values()]

    @staticmethod
    def _resize(pipe: Pipeline, entries: Sequence[bytes], sign: int) -> None:
        pipe.hincrby(SIZE, "turns", sign * len(entries))
        pipe.hincrby(SIZE, "bytes", sign * sum(map(len, entries)))

    def has_index_work(self, owner: str) -> bool:
        return bool(self._redis.exists(_queue(owner), _uses(owner)))

    # Uses to count, which ride along with indexing

    def add_uses(self, owner: str, record_ids: Iterable[str], asker: str, now: float) -> None:
        pipe = self._redis.pipeline()
        pipe.zadd(_uses(owner), {f"{id} {asker}": now for id in record_ids}, nx=True)
        pipe.zadd(_due("index"), {owner: now}, nx=True)
        pipe.execute()

    def uses(self, owner: str) -> list[Use]:
        return [Use(id, asker, at) for (id, asker), at in self._scored(_uses(owner), 0)]

    def clear_uses(self, pipe: Pipeline, owner: str, uses: Sequence[Use]) -> None:
        pipe.zrem(_uses(owner), *(f"{use.record_id} {use.asker}" for use in uses))

    # Turns to distil

    def add_waiting(
        self,
        pipe: Pipeline,
        owner: str,
        turns: Sequence[Waiting],
        now: float,
        *,
        at_once: bool = False,
    ) -> None:
        if turns and at_once:
            pipe.set(_flushed(owner), now, ex=FLUSH_MEMORY_S)
        if turns:
            pipe.zadd(_waiting(owner), {_member(turn): turn.arrived for turn in turns})
            pipe.zadd(_due("distil"), {owner: now}, lt=True)

    def waiting(self, owner: str, most: int = WINDOW) -> list[Waiting]:
        """The turns that have waited longest."""
        return [
            Waiting(id, session, int(tokens), arrived)
            for (id, session, tokens), arrived in self._scored(_waiting(owner), most)
        ]

    def clear_waiting(self, pipe: Pipeline, owner: str, turns: Sequence[Waiting]) -> None:
        if turns:
            pipe.zrem(_waiting(owner), *map(_member, turns))

    def _scored(self, key: str, most: int, start: int = 0) -> list[tuple[list[str], float]]:
        members: Any = self._redis.zrange(key, start, most - 1, withscores=True)
        return [(str(member).split(), float(score)) for member, score in members]

    def flushed(self, owner: str) -> float:
        return float(self._redis.get(_flushed(owner)) or 0)

    def flush(self, owner: str, now: float, wake: Callable[[Job], None]) -> Iterator[None]:
        """Make all that the owner has published so far due. Yields for as long as any remains."""
        last, uses = self._redis.lindex(_queue(owner), -1), _uses(owner)
        while last and self._redis.lpos(_queue(owner), str(last), rank=-1) is not None:
            yield
        while self._redis.zcount(uses, "-inf", now):
            yield
        for _, arrived in self._scored(_waiting(owner), 0, start=-1):
            pipe = self._redis.pipeline()
            pipe.set(_flushed(owner), arrived, ex=FLUSH_MEMORY_S)
            pipe.zadd(_due("distil"), {owner: now}, lt=True)
            pipe.execute()
            wake("distil")
            while self._redis.zcount(_waiting(owner), "-inf", arrived):
                yield

    # The whole of it

    def owners(self, tenant: str | None) -> list[str]:
        owners = map(str, self._redis.zunion([_due("index"), _due("distil")]))
        return [owner for owner in owners if tenant in (None, tenant_of(owner))]

    def load(self, owners: Sequence[str]) -> Load:
        pipe = self._redis.pipeline(transaction=False)
        for owner in owners:
            pipe.llen(_queue(owner))
            pipe.zcard(_waiting(owner))
            pipe.lindex(_queue(owner), 0)
            pipe.zrange(_waiting(owner), 0, 0, withscores=True)
        read = pipe.execute()
        arrivals = [decode(head).turn.arrived for head in read[2::4] if head]
        arrivals += [first[0][1] for first in read[3::4] if first]
        return Load(sum(read[0::4]), sum(read[1::4]), min(arrivals, default=None))

    def erase_rest(self, owner: str) -> None:
        """Drop what is left of an owner once the queue has been withdrawn."""
        self._redis.delete(_waiting(owner), _uses(owner), _flushed(owner))
