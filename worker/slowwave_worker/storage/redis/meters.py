"""Counters and notices that every process shares, kept in Redis so that any of them can report."""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from redis import Redis

COUNTERS = "slowwave:counters"
BUCKETS_S = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300, float("inf"))


class Meters:
    """Counts add up in the process, and reach Redis on `save`: a request never waits for them."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._lock = threading.Lock()
        self._unsaved: dict[str, float] = defaultdict(float)

    def add(self, name: str, label: str = "", amount: float = 1) -> None:
        with self._lock:
            self._unsaved[f"{name} {label}"] += amount

    def observe(self, name: str, seconds: float) -> None:
        self.add(name, str(BUCKETS_S[bisect_left(BUCKETS_S, seconds)]))
        self.add(name, "sum", seconds)

    def save(self) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, defaultdict(float)
        pipe = self._redis.pipeline(transaction=False)
        for field, amount in unsaved.items():
            pipe.hincrbyfloat(COUNTERS, field, amount)
        pipe.execute()

    def read(self) -> dict[str, dict[str, float]]:
        """Every counter's total, by name and label."""
        self.save()
        totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for field, total in self._redis.hgetall(COUNTERS).items():
            name, _, label = str(field).partition(" ")
            totals[name][label] = float(total)
        return totals

    def post(self, name: str, text: str, seconds: float | None = None) -> None:
        lifetime = None if seconds is None else max(1, int(seconds * 1000))
        self._redis.set(f"slowwave:notice:{name}", text, px=lifetime)

    def notice(self, name: str) -> str | None:
        text = self._redis.get(f"slowwave:notice:{name}")
        return None if text is None else str(text)

    def retract(self, *names: str) -> None:
        self._redis.delete(*(f"slowwave:notice:{name}" for name in names))


def cumulative(histogram: dict[str, float]) -> Iterator[tuple[float, float]]:
    """Each bucket's bound, with the count of observations up to it."""
    total = 0.0
    for bound in BUCKETS_S:
        total += histogram[str(bound)]
        yield bound, total
