"""Leases: locks in Redis that expire, so that a dead worker blocks nobody for long."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Self

from redis import Redis, RedisError
from redis.client import Pipeline

from slowwave_worker.errors import LeaseLost, Unavailable

PREFIX = "slowwave:lease:"
MAINTENANCE = "maintenance"
POLL_S = 0.002
LONGEST_HOLD_S = 900

# The token is Redis's time in microseconds, forced to rise, so it orders writers even if Redis
# is replaced by an empty one.
ACQUIRE = """
if redis.call('EXISTS', KEYS[1], KEYS[2]) > 0 then return false end
local time = redis.call('TIME')
local last = tonumber(redis.call('GET', KEYS[3]) or 0)
local token = string.format('%.0f', math.max(time[1] * 1000000 + time[2], last + 1))
redis.call('SET', KEYS[3], token)
redis.call('SET', KEYS[1], token, 'PX', ARGV[1])
return token
"""
KEEP_FOR = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
"""


class Lease:
    """Renewed in the background while it is entered, and given up on leaving."""

    def __init__(self, leases: "Leases", name: str, token: str) -> None:
        self._leases = leases
        self._left = threading.Event()
        self._linger_s = 0.0
        self.key = PREFIX + name
        self.token = token

    @property
    def fence(self) -> int:
        """Greater than that of every lease before it."""
        return int(self.token)

    def check(self) -> None:
        if self._leases.redis.get(self.key) != self.token:
            raise LeaseLost

    def commit(self, *steps: Callable[[Pipeline], object], watching: Sequence[str] = ()) -> None:
        """Run the commands that `steps` queue as one transaction, if the lease is still held."""

        def fenced(pipe: Pipeline) -> None:
            self.check()
            pipe.multi()
            for step in steps:
                step(pipe)

        self._leases.redis.transaction(fenced, self.key, *watching)

    def linger(self, seconds: float) -> None:
        """Keep everyone out for this long after leaving."""
        self._linger_s = seconds

    def __enter__(self) -> Self:
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()
        self._keep_for(self._linger_s)

    def _renew(self) -> None:
        endless = self.key == PREFIX + MAINTENANCE
        give_up = time.monotonic() + LONGEST_HOLD_S
        while not self._left.wait(self._leases.seconds / 3):
            if endless or time.monotonic() < give_up:
                self._keep_for(self._leases.seconds)

    def _keep_for(self, seconds: float) -> None:
        with suppress(RedisError):  # it expires by itself
            self._leases.keep_for([self.key], [self.token, int(seconds * 1000)])


class Leases:
    def __init__(self, redis: Redis, seconds: float) -> None:
        self.redis = redis
        self.seconds = seconds
        self.keep_for = redis.register_script(KEEP_FOR)
        self._acquire = redis.register_script(ACQUIRE)

    def take(self, name: str) -> Lease | None:
        """The lease, unless it is held or the store is being rebuilt."""
        keys = [PREFIX + name, PREFIX + MAINTENANCE, "slowwave:fence"]
        token = self._acquire(keys, [int(self.seconds * 1000)])
        return Lease(self, name, token) if token else None

    def wait_for(self, name: str) -> Lease:
        give_up = time.monotonic() + self.seconds + 5
        while not (lease := self.take(name)):
            if time.monotonic() > give_up:
                raise Unavailable("the store", "is busy with this user, or is being rebuilt")
            time.sleep(POLL_S)
        return lease

    def revoke(self, *names: str) -> None:
        self.redis.delete(*(PREFIX + name for name in names))

    def revoke_all(self) -> None:
        """For a process that knows every holder to be dead."""
        for key in self.redis.scan_iter(PREFIX + "*", count=5000):
            self.redis.delete(key)

    @contextmanager
    def maintenance(self) -> Iterator[Lease]:
        """Stop all writing: no lease is granted, and writes under way are waited for."""
        with self.wait_for(MAINTENANCE) as lease:
            while any(self.redis.scan_iter(PREFIX + "write:*", count=5000)):
                time.sleep(0.1)
            yield lease
