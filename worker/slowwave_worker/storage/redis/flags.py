"""Small pieces of state that every process must agree on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from slowwave_worker.errors import Unavailable
from slowwave_worker.storage.redis.database import Database, Transaction

RETRACTION_MEMORY_S = 600


@dataclass(frozen=True)
class Flag:
    database: Database
    key: str

    def get(self) -> str | None:
        value: str | None = self.database.read("GET", self.key)
        return value

    def set(self, value: str, seconds: float | None = None) -> None:
        with self.database.transaction() as transaction:
            self.set_in(transaction, value, seconds)

    def set_in(self, transaction: Transaction, value: str, seconds: float | None = None) -> None:
        lifetime = () if seconds is None else ("PX", max(1, int(seconds * 1000)))
        transaction.add("SET", self.key, value, *lifetime)

    def count(self, seconds: int) -> int:
        """Add one, and keep the total for this long."""
        total = int(self.database.run("INCR", self.key))
        self.database.run("EXPIRE", self.key, seconds)
        return total

    @contextmanager
    def while_running(self, value: str, most_seconds: int) -> Iterator[None]:
        """The first to enter sets it, and the first to leave clears it."""
        self.database.run("SET", self.key, value, "NX", "EX", most_seconds)
        try:
            yield
        finally:
            with suppress(Unavailable):  # it expires, and the caller's result is worth more
                self.clear()

    def clear(self) -> None:
        self.database.run("DEL", self.key)

    def clear_in(self, transaction: Transaction) -> None:
        transaction.add("DEL", self.key)


class Flags:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.model_pause = self._flag("model-pause")  # while it is set, no segment is claimed
        self.model_pause_reason = self._flag("model-pause-reason")
        self.model_pauses_in_a_row = self._flag("model-pauses-in-a-row")
        self.needs_compaction = self._flag("needs-compaction")
        self.last_sweep = self._flag("last-sweep")
        self.indexing_rules = self._flag("indexing-rules")

    def last_distil_error(self, tenant: str) -> Flag:
        return self._flag(f"last-distil-error:{tenant}")

    def unanswered_since(self, tenant: str) -> Flag:
        return self._flag(f"unanswered-since:{tenant}")

    def note_retraction(self, transaction: Transaction, owner_key: str) -> None:
        """Some of the owner's words are forgotten, corrected or erased, and copies must go too."""
        self.needs_compaction.set_in(transaction, "erasure")
        self._retracted(owner_key).set_in(transaction, "", RETRACTION_MEMORY_S)

    def seconds_since_retraction(self, owner_keys: Iterable[str]) -> float:
        """At most `RETRACTION_MEMORY_S`. It is told by expiry, so no two clocks need agree."""
        left_ms = self._database.read_many(("PTTL", self._retracted(k).key) for k in owner_keys)
        return RETRACTION_MEMORY_S - float(max(0, *left_ms)) / 1000

    def _retracted(self, owner_key: str) -> Flag:
        return self._flag(f"retracted:{owner_key}")

    def _flag(self, name: str) -> Flag:
        return Flag(self._database, f"slowwave:flag:{name}")
