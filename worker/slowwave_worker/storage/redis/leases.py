"""Leases: locks in Redis that expire, so that a dead worker blocks nobody for long."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from slowwave_worker.errors import Busy, LeaseLost, Unavailable
from slowwave_worker.storage.redis.database import Database, Transaction

PREFIX = "slowwave:lease:"
MAINTENANCE = PREFIX + "maintenance"
LAST_TOKEN = "slowwave:last-token"
POLL_S = 0.002
EXTRA_PATIENCE_S = 5
LONGEST_HOLD_S = 900  # a holder that has hung is not renewed for ever


@dataclass(frozen=True)
class Lease:
    """Renewed in the background while it is entered, and given up on leaving."""

    leases: Leases
    key: str
    token: str

    @property
    def fence(self) -> int:
        """Greater than that of every lease that was taken before it."""
        return int(self.token)

    def check(self) -> None:
        if self.leases.database.read("GET", self.key) != self.token:
            raise LeaseLost

    def guard(self, transaction: Transaction) -> None:
        transaction.expect(["GET", self.key], self.token, LeaseLost)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """One that runs only if the lease is still held."""
        with self.leases.database.transaction() as transaction:
            self.guard(transaction)
            yield transaction

    def __enter__(self) -> Self:
        self.leases.start_renewing(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.leases.stop_renewing(self)
        with suppress(Unavailable):  # it expires by itself
            self.leases.database.run("extend_lease", self.key, self.token, 0)


class Leases:
    def __init__(self, database: Database, seconds: float, waits_s: float = 0) -> None:
        """`waits_s` is how long a sound holder may spend waiting for a model."""
        self.database = database
        self._longest_hold_s = LONGEST_HOLD_S + waits_s
        self.seconds = seconds
        self.lifetime_ms = int(seconds * 1000)
        self._renew_until: dict[Lease, float] = {}
        self._lock = threading.Lock()
        self._is_renewing = False

    def take(self, name: str) -> Lease | None:
        """The lease, unless it is held or the store is being rebuilt."""
        key = PREFIX + name
        token = self.database.run("take_lease", key, MAINTENANCE, LAST_TOKEN, self.lifetime_ms)
        return Lease(self, key, token) if token else None

    def wait_for(self, name: str) -> Lease:
        give_up = time.monotonic() + self.seconds + EXTRA_PATIENCE_S
        while not (lease := self.take(name)):
            if time.monotonic() > give_up:
                raise Busy("the store", "is busy with this user, or is being rebuilt")
            time.sleep(POLL_S)
        return lease

    def for_writing(self, owner_key: str) -> Lease:
        return self.wait_for(f"write:{owner_key}")

    @contextmanager
    def maintenance(self) -> Iterator[Lease]:
        """Stop all writing: no lease is granted, and writes under way are waited for."""
        with self.wait_for(MAINTENANCE.removeprefix(PREFIX)) as lease:
            while self.database.keys_like(PREFIX + "write:*"):
                time.sleep(0.1)
            yield lease

    def revoke_all(self) -> None:
        """For a process that knows every holder to be dead."""
        with self.database.transaction() as transaction:
            transaction.add_many(["DEL"], self.database.keys_like(PREFIX + "*"))

    def start_renewing(self, lease: Lease) -> None:
        longest = math.inf if lease.key == MAINTENANCE else self._longest_hold_s
        with self._lock:
            self._renew_until[lease] = time.monotonic() + longest
            if not self._is_renewing:
                self._is_renewing = True
                threading.Thread(target=self._renew_while_any_is_held, daemon=True).start()

    def stop_renewing(self, lease: Lease) -> None:
        with self._lock:
            del self._renew_until[lease]

    def _renew_while_any_is_held(self) -> None:
        while True:
            time.sleep(self.seconds / 3)
            with self._lock:
                held = [lease for lease, end in self._renew_until.items() if time.monotonic() < end]
                if not self._renew_until:
                    self._is_renewing = False
                    return
            with suppress(Unavailable), self.database.transaction() as transaction:
                for lease in held:
                    transaction.add("extend_lease", lease.key, lease.token, self.lifetime_ms)
