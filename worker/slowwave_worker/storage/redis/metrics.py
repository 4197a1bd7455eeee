"""Counters that every process shares, kept in Redis so that any of them can report."""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from slowwave_worker.storage.redis.database import Database

COUNTERS = "slowwave:counters"
BUCKETS_S = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300, float("inf"))


class Metrics:
    """Counts add up in the process, and reach Redis on `save`: a request never waits for them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._unsaved: dict[str, float] = defaultdict(float)

    def add(self, name: str, label: str = "", amount: float = 1) -> None:
        if amount:
            with self._lock:
                self._unsaved[f"{name} {label}"] += amount

    def observe(self, name: str, seconds: float) -> None:
        self.add(name, str(BUCKETS_S[bisect_left(BUCKETS_S, seconds)]))
        self.add(name, "sum", seconds)

    def save(self) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, defaultdict(float)
        with self._database.transaction() as transaction:
            for field, amount in unsaved.items():
                transaction.add("HINCRBYFLOAT", COUNTERS, field, amount)

    def read(self) -> dict[str, dict[str, float]]:
        """Every counter's total, by name and label."""
        self.save()
        totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for field, total in self._database.read("HGETALL", COUNTERS).items():
            name, _, label = str(field).partition(" ")
            totals[name][label] = float(total)
        return totals


def cumulative(histogram: dict[str, float]) -> Iterator[tuple[float, float]]:
    """Each bucket's bound, with the count of observations up to it."""
    total = 0.0
    for bound in BUCKETS_S:
        total += histogram[str(bound)]
        yield bound, total
