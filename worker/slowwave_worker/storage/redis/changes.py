"""Each tenant's change feed: its latest changes, numbered from when the feed was begun.

No transaction spans Qdrant and Redis. So changes wait in their owner's outbox while the records are
written: a crash can repeat one, and cannot lose one.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from slowwave import replies
from slowwave_worker.domain.changes import Change
from slowwave_worker.domain.ids import digest
from slowwave_worker.domain.owner import Owner, tenant_of
from slowwave_worker.storage.redis.database import Command, Database, Transaction, encode
from slowwave_worker.storage.redis.leases import Lease

LIFETIME_S = 90 * 86_400  # or a quiet tenant's would name an erased user for good


class Cursor(NamedTuple):
    """By default, that of a feed which is still empty."""

    begun: int = 0
    number: int = 0

    def __str__(self) -> str:
        return f"{self.begun}-{self.number}"


def _feed(tenant: str) -> str:
    return f"slowwave:feed:{tenant}"


def _outbox(owner_key: str) -> str:
    return f"slowwave:changes-to-publish:{owner_key}"


class ChangeFeed:
    def __init__(self, database: Database, most: int) -> None:
        self._database = database
        self._most = most

    def stage(self, lease: Lease, owner_key: str, changes: Sequence[Change]) -> None:
        if changes:
            # So that a successor is known of by the time that it is named.
            in_order = sorted(changes, key=lambda change: change.change != "added")
            with lease.transaction() as transaction:
                transaction.add_many(["RPUSH", _outbox(owner_key)], map(encode, in_order))

    def publish(self, owner_key: str) -> None:
        self._database.run(*self._publishing(owner_key))

    def erase(self, transaction: Transaction, owner: Owner) -> None:
        """Put one entry, which says so, in the place of all of the user's."""
        transaction.add("withdraw_changes", _feed(owner.tenant), digest(owner.key))
        transaction.add("DEL", _outbox(owner.key))
        transaction.add("RPUSH", _outbox(owner.key), encode(Change("erased", owner.user_id)))
        transaction.add(*self._publishing(owner.key))

    def _publishing(self, owner_key: str) -> Command:
        feed, user = _feed(tenant_of(owner_key)), digest(owner_key)
        return "publish_changes", feed, user, _outbox(owner_key), self._most, LIFETIME_S

    def after(self, tenant: str, cursor: str | None, limit: int) -> replies.Changes:
        """With no cursor, or one that this feed never gave, from the oldest that is kept."""
        feed, given = _feed(tenant), Cursor(*map(int, cursor.split("-") if cursor else ()))
        entries, counters = self._database.read_many(
            [
                ("ZRANGEBYSCORE", f"{feed}:entries", f"({given.number}", "+inf", "LIMIT", 0, limit),
                ("HMGET", feed, "begun", "latest", "dropped"),  # second, so that no drop is unseen
            ]
        )
        begun, latest, dropped = (int(counter or 0) for counter in counters)
        if given != Cursor() and (given.begun != begun or given.number > latest):
            # The feed has expired, or Redis has been replaced or put back from a backup.
            return self.after(tenant, None, limit).model_copy(update={"missed": True})
        changes = dict(map(_decode, entries))
        return replies.Changes(
            changes=[*changes.values()],
            next_cursor=str(Cursor(begun, max(changes)) if changes else given),
            missed=cursor is not None and given.number < dropped,
        )


def _decode(entry: str) -> tuple[int, replies.Change]:
    number, ms, _, change = entry.split(" ", 3)
    at = datetime.fromtimestamp(int(ms) / 1000, UTC)
    return int(number), replies.Change(**msgspec.json.decode(change), at=at)
