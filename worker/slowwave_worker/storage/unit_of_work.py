"""Changing an owner's records: gathered under the owner's write lease, then written together."""

from collections.abc import Iterable, Sequence
from typing import cast

from slowwave_worker.domain.changes import changes_between
from slowwave_worker.domain.record import Record, Stored, Tombstone, only, tombstone_of
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import UserSummary
from slowwave_worker.encoders.encoder import Encoder, Passage
from slowwave_worker.errors import NO_SUCH_MEMORY, LeaseLost, NotFound
from slowwave_worker.language.text import passage_starts
from slowwave_worker.storage.qdrant.points import passage_ids
from slowwave_worker.storage.qdrant.repository import Changes, Repository
from slowwave_worker.storage.redis.changes import ChangeFeed
from slowwave_worker.storage.redis.erasures import Erasures
from slowwave_worker.storage.redis.leases import Lease
from slowwave_worker.storage.redis.users import UserIndex


class UnitOfWork:
    """`get` and `current` see what has been staged. Nothing is stored until `commit`."""

    def __init__(
        self,
        stored: Repository,
        lease: Lease,
        encoder: Encoder,
        users: UserIndex,
        feed: ChangeFeed,
        erasures: Erasures,
    ) -> None:
        self.stored = stored
        self.lease = lease
        self.passages: dict[str, list[Passage]] = {}  # by text; fill it to embed outside the lease
        self._encoder = encoder
        self._users = users
        self._feed = feed
        self._erasures = erasures
        self._read: dict[str, Stored] = {}
        self._staged: dict[str, Stored | None] = {}

    def within(self, space: str | None) -> UnitOfWork:
        """Another, under the same lease, that sees one space alone."""
        return UnitOfWork(
            self.stored.within(space), self.lease, self._encoder, self._users, self._feed,
            self._erasures,
        )  # fmt: skip

    def current[R: Record](self, records: Iterable[R | Tombstone]) -> list[R]:
        """Of records just read from the store, those that are still live, as they now stand."""
        now = (self._staged.get(r.id, self._read.setdefault(r.id, r)) for r in records)
        return [cast(R, record) for record in now if record and not isinstance(record, Tombstone)]

    def get(self, ids: Iterable[str]) -> list[Record]:
        ids = list(dict.fromkeys(ids))
        self._read |= self.stored.get_stored(id for id in ids if id not in self._read)
        now = (self._staged.get(id, self._read.get(id)) for id in ids)
        return [record for record in now if record and not isinstance(record, Tombstone)]

    def require(self, id: str) -> Record:
        for record in self.get([id]):
            return record
        raise NotFound(NO_SUCH_MEMORY)

    def put(self, *records: Stored) -> None:
        self._staged.update((record.id, record) for record in records)

    def delete(self, *records: Record) -> None:
        self._staged.update((record.id, None) for record in records)

    def tombstone(self, *records: Record) -> None:
        for record in records:
            self._read.setdefault(record.id, record)  # a queued turn may have passages stored
            self.put(tombstone_of(record))

    def staged(self) -> list[Record]:
        """The live ones. No look-up in the store finds them as they now stand."""
        return [new for new in self._staged.values() if new and not isinstance(new, Tombstone)]

    def reworded(self) -> dict[str, Stored | None]:
        """What is staged in the place of each stored record whose words are to change or go."""
        return {
            id: new
            for id, new in self._staged.items()
            if id in self._read and _text(new) != _text(self._read[id])
        }

    def before_and_after(self) -> list[tuple[Record, Record | None]]:
        """Each stored record that has been staged, and what a commit would leave of it."""
        after = {record.id: record for record in self.get(self._staged)}
        before = (self._read.get(id) for id in self._staged)
        return [
            (old, after.get(old.id)) for old in before if old and not isinstance(old, Tombstone)
        ]

    def commit(self, *, durably: bool = True) -> None:
        if (changes := self._changes()) != Changes():
            staged = self._staged.items()
            news = [c for id, new in staged for c in changes_between(self._read.get(id), new)]
            self._feed.stage(self.lease, self.stored.owner_key, news)
            self.apply(changes, durably=durably)
        self._feed.publish(self.stored.owner_key)  # with any that a writer who died had staged
        self._staged.clear()
        self._read.clear()

    def write_again(self, turns: Sequence[Turn]) -> None:
        """What a failed try wrote may have reached only one of a cluster's replicas."""
        latest = self.stored.get_stored(turn.id for turn in turns)
        if turns := only(Turn, (latest.get(turn.id, turn) for turn in turns)):
            passages = self._encoder.passages([turn.text for turn in turns])
            summary = (self.stored.summary() or UserSummary(*turns[0].owner)).including(turns)
            self.apply(Changes(summary, [(turn, passages[turn.text]) for turn in turns]))

    def apply(self, changes: Changes, *, durably: bool = True) -> None:
        self.lease.check()
        self.stored.apply(changes, self.lease.fence)
        try:
            self.lease.check()
        except LeaseLost:
            if (erased_at := self._erasures.fence_of(self.stored.owner_key)) > self.lease.fence:
                self.stored.erase(before=erased_at)
            raise
        if durably:
            self.stored.sync()

    def _changes(self) -> Changes:
        changes, to_embed = Changes(), list[Record]()
        for id, new in self._staged.items():
            old = self._read.get(id)
            if new == old:
                continue
            if isinstance(new, Tombstone):
                changes.tombstones.append(new)
            elif new:
                (changes.updated if _keeps_its_passages(old, new) else to_embed).append(new)
            if (old_text := _text(old)) is not None and old_text != _text(new):
                kept = len(passage_starts(_text(new) or "")) if new else 0
                changes.deleted += passage_ids(id, kept, len(passage_starts(old_text)))
        missing = [record.text for record in to_embed if record.text not in self.passages]
        self.passages |= self._encoder.passages(missing)
        changes.written = [(record, self.passages[record.text]) for record in to_embed]
        with_names = [record for record in only(Statement, changes.updated) if record.entities]
        changes.summary = self._changed_summary([*to_embed, *with_names] or [*changes.tombstones])
        return changes

    def _changed_summary(self, records: Sequence[Stored]) -> UserSummary | None:
        if not records:
            return None
        if (old := self.stored.summary()) is None:
            with self.lease.transaction() as transaction:
                self._users.add(transaction, [records[0].owner])
        new = (old or UserSummary(*records[0].owner)).including(records)
        return None if new == old else new


def _keeps_its_passages(old: Stored | None, new: Record) -> bool:
    """Each passage after the first is a point of its own, with its own copy of what filters it."""
    if old is None or isinstance(old, Tombstone) or old.text != new.text:
        return False
    return old.metadata == new.metadata or len(passage_starts(new.text)) == 1


def _text(record: Stored | None) -> str | None:
    return None if record is None or isinstance(record, Tombstone) else record.text
