"""Changing an owner's records: gathered under the owner's write lease, then written together."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from slowwave_worker.domain.record import Record
from slowwave_worker.encoders.encoder import Passage
from slowwave_worker.errors import LeaseLost
from slowwave_worker.language.text import passage_starts
from slowwave_worker.parts import Parts
from slowwave_worker.recall.query import name_tags
from slowwave_worker.storage.qdrant.points import LIVE, Label, Shelf, passage_ids
from slowwave_worker.storage.qdrant.repository import Account, Changes
from slowwave_worker.storage.redis.leases import Lease

MOST_SPEAKERS = 1000
NEEDS_COMPACTION = "needs-compaction"


def erased_notice(owner_key: str) -> str:
    return f"erased:{owner_key}"


class Ledger:
    """Reads see what has been staged. Nothing is stored until `commit`."""

    def __init__(self, parts: Parts, owner_key: str, lease: Lease) -> None:
        self.parts = parts
        self.lease = lease
        self.shelves = parts.store.of(owner_key)
        self.encoded: dict[str, list[Passage]] = {}  # by text; fill it to embed outside the lease
        self._stored: dict[str, Record] = {}
        self._staged: dict[str, Record | None] = {}

    def track(self, records: Iterable[Record]) -> list[Record]:
        """Note records read from the store, and return those still live, as they now stand."""
        current = (self._staged.get(r.id, self._stored.setdefault(r.id, r)) for r in records)
        return [record for record in current if record and not record.forgotten]

    def get(self, ids: Iterable[str]) -> list[Record]:
        ids = list(dict.fromkeys(ids))
        self.track(self.shelves.get(id for id in ids if id not in self._stored).values())
        current = (self._staged.get(id, self._stored.get(id)) for id in ids)
        return [record for record in current if record and not record.forgotten]

    def find(self, labels: Collection[Label], shelves: Sequence[Shelf] = LIVE) -> list[Record]:
        return self.track(self.shelves.find(labels, shelves))

    def put(self, *records: Record) -> None:
        self._staged.update((record.id, record) for record in records)

    def delete(self, *records: Record) -> None:
        self._staged.update((record.id, None) for record in records)

    def bury(self, *records: Record) -> None:
        self.put(*(record.tombstone() for record in records))

    def commit(self, *, durably: bool = True) -> None:
        changes = self._changes()
        self.lease.check()
        self.shelves.apply(changes, self.lease.fence)
        try:
            self.lease.check()
        except LeaseLost:
            # Fences keep a late write off newer points, but an erased user has no points.
            erased = self.parts.meters.notice(erased_notice(self.shelves.owner_key))
            if erased and int(erased) > self.lease.fence:
                self.shelves.erase(written_by=self.lease.fence)
            raise
        if durably:
            self.parts.store.sync()
        self._staged.clear()
        self._stored.clear()

    def _changes(self) -> Changes:
        changes, reworded = Changes(), list[Record]()
        for id, new in self._staged.items():
            old = self._stored.get(id)
            if new == old:
                continue
            if old and new and new.text == old.text and new.forgotten == old.forgotten:
                changes.updated.append(new)
                continue
            if new:
                (changes.buried if new.forgotten else reworded).append(new)
            if old:
                kept = len(passage_starts(new.text)) if new else 0
                changes.deleted += passage_ids(id, kept, len(passage_starts(old.text)))
        missing = [record.text for record in reworded if record.text not in self.encoded]
        self.encoded |= self.parts.encoder.passages(missing)
        changes.written = [(record, self.encoded[record.text]) for record in reworded]
        changes.account = self._account(reworded or changes.buried)
        return changes

    def _account(self, records: Sequence[Record]) -> Account | None:
        """The owner's account, if these records change it."""
        if not records:
            return None
        old = self.shelves.account()
        account = old or Account(*records[0].owner)
        names = {record.name for record in records if record.name and record.role != "tool"}
        if len(account.speakers) < MOST_SPEAKERS:
            speakers = account.speakers.union(*map(name_tags, names))
            account = replace(account, speakers=speakers)
        latest = max(filter(None, [account.last_at, *(record.said_at for record in records)]))
        account = replace(account, last_at=latest)
        return None if account == old else account


@contextmanager
def writing(parts: Parts, owner_key: str, job: Lease | None = None) -> Iterator[Ledger]:
    """Hold the owner's write lease. Erasure revokes a `job`'s lease under this same lease."""
    with parts.leases.wait_for(f"write:{owner_key}") as lease:
        if job:
            job.check()
        yield Ledger(parts, owner_key, lease)
