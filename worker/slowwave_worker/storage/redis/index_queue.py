"""What waits for each owner's index job: accepted turns, oldest first, and uses to count."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from slowwave_worker.domain.resend import Sent
from slowwave_worker.domain.turn import Turn
from slowwave_worker.storage.redis.database import Database, Transaction, encode
from slowwave_worker.storage.redis.job_queue import Job, JobQueue
from slowwave_worker.storage.redis.pending import Pending

TOTALS = "slowwave:queued"
PROGRESS_LIFETIME_S = 86_400


class Queued(msgspec.Struct, frozen=True, omit_defaults=True):
    """An accepted turn on its way to the store."""

    turn: Turn
    request_id: str = ""
    # On a request's first new turn: all of its messages, if they must be checked against the store.
    sent: tuple[Sent, ...] = ()
    aliases: tuple[int, ...] = ()  # other fingerprints that it may be stored under


class Progress(msgspec.Struct, frozen=True, omit_defaults=True):
    """How the turns at the front of an owner's queue are getting on."""

    failures: int = 0
    suspects: int = 0  # after a batch kept failing: how many turns are to go one at a time
    turn_id: str = ""  # a turn too long for one step
    next_passage: int = 1  # its first is stored last, with the record


class Use(NamedTuple):
    record_id: str
    asker: str
    at: float


class Size(NamedTuple):
    turns: int
    bytes: int
    owners_turns: int


decode = msgspec.json.Decoder(Queued).decode


def _turns(owner_key: str) -> str:
    return f"slowwave:queued:{owner_key}"


def _progress(owner_key: str) -> str:
    return f"slowwave:index-progress:{owner_key}"


class IndexQueue:
    """Turns are added and removed by id, so no step can disturb another's."""

    def __init__(self, database: Database, jobs: JobQueue) -> None:
        self._database = database
        self.jobs = jobs
        self.pending = Pending(database, "unindexed")
        self.pending_uses = Pending(database, "uses")

    def put(self, transaction: Transaction, owner_key: str, items: Sequence[Queued]) -> None:
        """Add turns, or replace those that are queued already."""
        if not items:
            return
        entries = (part for item in items for part in (item.turn.id, encode(item)))
        self.pending.add(transaction, owner_key, {i.turn.id: i.turn.arrived for i in items})
        transaction.add_many(["put_turns", _turns(owner_key), TOTALS], entries)
        self.jobs.schedule(transaction, owner_key)

    def remove(self, transaction: Transaction, owner_key: str, ids: Collection[str]) -> None:
        blanks = (part for id in ids for part in (id, ""))
        self.pending.remove(transaction, owner_key, ids)
        transaction.add_many(["put_turns", _turns(owner_key), TOTALS], blanks)
        transaction.add("DEL", _progress(owner_key))

    def withdraw(self, transaction: Transaction, owner_key: str, ids: Sequence[str]) -> None:
        """Remove turns that were not indexed. The rest of a request is still to be aligned."""
        gone, carriers = set(ids), list[Queued]()
        for item in self.get(owner_key, ids):
            left = [m.turn_id for m in item.sent if m.turn_id and m.turn_id not in gone]
            carriers += [replace(first, sent=item.sent) for first in self.get(owner_key, left)[:1]]
        self.remove(transaction, owner_key, ids)
        self.put(transaction, owner_key, carriers)

    def peek(self, owner_key: str, most: int, most_bytes: int) -> list[Queued]:
        order = self.pending.key(owner_key)
        entries = self._database.run("peek_turns", order, _turns(owner_key), most, most_bytes)
        return [decode(entry) for entry in entries]

    def get(self, owner_key: str, ids: Sequence[str]) -> list[Queued]:
        entries = self._database.read("HMGET", _turns(owner_key), *ids) if ids else []
        return [decode(entry) for entry in entries if entry]

    def turns(self, owner_key: str) -> list[Turn]:
        return [decode(entry).turn for entry in self._database.read("HVALS", _turns(owner_key))]

    def owner_keys(self) -> list[str]:
        """Everyone who has turns queued. It looks at every key, so it is for exports."""
        return [key.removeprefix(_turns("")) for key in self._database.keys_like(_turns("*"))]

    def size(self, owner_key: str) -> Size:
        (turns, size), own = self._database.read_many(
            [("HMGET", TOTALS, "turns", "bytes"), ("HLEN", _turns(owner_key))]
        )
        return Size(int(turns or 0), int(size or 0), own)

    def progress(self, owner_key: str) -> Progress:
        entry = self._database.read("GET", _progress(owner_key))
        return msgspec.json.decode(entry or "{}", type=Progress)

    def set_progress(self, transaction: Transaction, owner_key: str, progress: Progress) -> None:
        transaction.add("SET", _progress(owner_key), encode(progress), "EX", PROGRESS_LIFETIME_S)

    def release(self, transaction: Transaction, job: Job) -> None:
        """Send the owner to the back of the line, or out of it."""
        job.release_while_any(
            transaction, _turns(job.owner_key), self.pending_uses.key(job.owner_key)
        )

    def add_uses(self, owner_key: str, record_ids: Iterable[str], asker: str, now: float) -> None:
        with self._database.transaction(even_when_full=False) as transaction:
            self.pending_uses.add(
                transaction, owner_key, {f"{id} {asker}": now for id in record_ids}
            )
            self.jobs.schedule(transaction, owner_key)

    def uses(self, owner_key: str) -> list[Use]:
        waiting = ((use.split(), at) for use, at in self.pending_uses.all(owner_key).items())
        return [Use(id, asker, at) for (id, asker), at in waiting]

    def remove_uses(self, transaction: Transaction, owner_key: str, uses: Iterable[Use]) -> None:
        self.pending_uses.remove(transaction, owner_key, [f"{u.record_id} {u.asker}" for u in uses])
