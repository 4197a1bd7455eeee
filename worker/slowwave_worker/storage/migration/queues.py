"""Moves format 1's Redis keys to format 2's, which have other names.

Each step deletes what it has moved in the same transaction, so a kill at any point loses nothing.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from slowwave_worker.domain.record import only
from slowwave_worker.domain.resend import UNKNOWN_PREDECESSOR, Known, Sent
from slowwave_worker.domain.segment import Waiting
from slowwave_worker.domain.turn import Turn
from slowwave_worker.storage.migration.records import record_from, upgraded, upgraded_parked
from slowwave_worker.storage.redis.database import Database, Transaction
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.index_queue import IndexQueue, Queued
from slowwave_worker.storage.redis.leases import Lease
from slowwave_worker.storage.redis.parking import Parked, Parking
from slowwave_worker.storage.redis.sessions import Sessions

BATCH = 1000
PARKED, USES = "slowwave:parked", "slowwave:uses:"
OBSOLETE = ("backlog", "fence", "due:*", "failures:*", "notice:*", "rung:*", "celery:*")


@dataclass(frozen=True)
class QueueMigration:
    database: Database
    index_queue: IndexQueue
    distil_queue: DistilQueue
    sessions: Sessions
    parking: Parking
    flags: Flags

    def run(self, lease: Lease) -> None:
        steps: dict[str, Callable[[Transaction, str], None]] = {
            "slowwave:queue:*": self._queued_turns,
            "slowwave:waiting:*": self._waiting_turns,
            "slowwave:session:*:trail": self._session,
            PARKED: self._parked_work,
            "slowwave:notice:*": self._flag,
        }
        for pattern, step in steps.items():
            for key in self.database.keys_like(pattern):
                while self.database.read("EXISTS", key):
                    with lease.transaction() as transaction:
                        step(transaction, key)
        with lease.transaction() as transaction:
            for key in self.database.keys_like(USES + "*"):  # they stay, and need only a job
                if ":" in (owner_key := key.removeprefix(USES)):
                    self.index_queue.jobs.schedule(transaction, owner_key)
            for pattern in OBSOLETE:
                transaction.add_many(["DEL"], self.database.keys_like(f"slowwave:{pattern}"))

    def _queued_turns(self, transaction: Transaction, key: str) -> None:
        old = [*map(msgspec.json.decode, self.database.read("LRANGE", key, 0, BATCH - 1))]
        # A request that may repeat a history is moved whole.
        end = max((place + item.get("opening", 0) for place, item in enumerate(old)), default=0)
        old += map(
            msgspec.json.decode, self.database.read("LRANGE", key, len(old), end - 1) if end else ()
        )
        turns = [msgspec.convert(upgraded(item["turn"]), Turn) for item in old]
        items = [
            Queued(turn, item.get("request_id", ""), _sent(turns[n : n + item.get("opening", 0)]))
            for n, (turn, item) in enumerate(zip(turns, old, strict=True))
        ]
        self.index_queue.put(transaction, key.removeprefix("slowwave:queue:"), items)
        transaction.add("LTRIM", key, len(items), -1)

    def _waiting_turns(self, transaction: Transaction, key: str) -> None:
        scored = self.database.read("ZRANGE", key, 0, BATCH - 1, "WITHSCORES")
        sessions: dict[str, list[Waiting]] = defaultdict(list)
        for member, arrived in zip(scored[::2], scored[1::2], strict=True):
            turn_id, session, tokens = member.split()
            sessions[session].append(Waiting(turn_id, int(tokens), float(arrived), said=0.0))
        owner_key = key.removeprefix("slowwave:waiting:")
        for session, turns in sessions.items():
            self.distil_queue.put(transaction, f"{owner_key}/{session}", turns)
        transaction.add_many(["ZREM", key], scored[::2])

    def _session(self, transaction: Transaction, trail_key: str) -> None:
        key = trail_key.removesuffix(":trail")
        (run, length), trail, buffer = self.database.read_many(
            [
                ("HMGET", key, "run", "length"),
                ("LRANGE", trail_key, 0, -1),
                ("LRANGE", f"{key}:buffer", 0, -1),
            ]
        )
        # With nothing buffered its id is not known, and it is left to the store, as if expired.
        if run and (buffered := only(Turn, map(record_from, buffer))):
            last = buffered[-1]
            session = self.sessions.read(last.owner, last.session_id, [], whole=False)
            if not session.length:
                session.run, session.length, session.arrived = int(run), int(length), last.arrived
                steps = (step.partition(" ") for step in trail)
                known = [Known(id, int(mark), UNKNOWN_PREDECESSOR) for mark, _, id in steps]
                self.sessions.write(transaction, session, known, buffered)
        transaction.add("DEL", key, trail_key, f"{key}:buffer")

    def _parked_work(self, transaction: Transaction, key: str) -> None:
        for field in self.database.read("HKEYS", key)[:BATCH]:
            old = msgspec.json.decode(self.database.read("HGET", key, field))
            self.parking.add(transaction, msgspec.convert(upgraded_parked(old), Parked))
            transaction.add("HDEL", key, field)

    def _flag(self, transaction: Transaction, key: str) -> None:
        kept = {
            "needs-compaction": self.flags.needs_compaction,
            "last-sweep": self.flags.last_sweep,
        }
        flag, value = kept.get(key.removeprefix("slowwave:notice:")), self.database.read("GET", key)
        if flag and value:
            flag.set_in(transaction, value)
        transaction.add("DEL", key)


def _sent(turns: list[Turn]) -> tuple[Sent, ...]:
    return tuple(Sent(t.message_id, (t.fingerprint,), t.role == "user", t.id) for t in turns)
