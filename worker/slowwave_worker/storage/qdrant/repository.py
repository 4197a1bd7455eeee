"""Records in Qdrant. Every read and write of one goes through an owner's `Shelves`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from collections.abc import Collection as Items
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
from qdrant_client import models

from slowwave_worker.domain.ids import PASSAGE_BITS, Owner, digest, id_at, tag, tenant_of
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.encoders.encoder import Passage, Probe
from slowwave_worker.storage.qdrant import points
from slowwave_worker.storage.qdrant.collection import (
    Collection,
    all_of,
    any_of,
    between,
    delete,
    having_ids,
    in_batches,
)
from slowwave_worker.storage.qdrant.points import EVERY, LIVE, Label, Shelf, Sketch
from slowwave_worker.storage.redis.sessions import decode_record

PREFIX_BYTES = 6
HAS_ORDER = between("order", -1e18)  # true of records and accounts, and not of further passages


class Account(msgspec.Struct, frozen=True):
    """What is kept about a user as a whole."""

    tenant: str
    user_id: str
    speakers: frozenset[int] = frozenset()  # hashes of the words in speakers' names
    last_at: datetime | None = None


decode_account = msgspec.json.Decoder(Account).decode


class Search(NamedTuple):
    shelves: Sequence[Shelf]
    using: str
    limit: int
    days: tuple[date | None, date | None] = (None, None)
    labels: Sequence[Label] = ()
    dated: bool = False  # it looks in a period that the query names


@dataclass
class Changes:
    """Applied in this order, so that a crash part-way leaves too much rather than too little."""

    written: list[tuple[Record, Sequence[Passage]]] = field(default_factory=list)
    updated: list[Record] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    buried: list[Record] = field(default_factory=list)
    account: Account | None = None


def _owner_key(shelf: str) -> str:
    return shelf.rpartition(":")[0]


@lru_cache(maxsize=1024)
def _on_shelves(owner_key: str, shelves: tuple[Shelf, ...]) -> Any:
    return any_of("shelf", [f"{owner_key}:{shelf}" for shelf in shelves])


def _accounts(tenant: str) -> str:
    return f"{tenant}:accounts"


def _alphabetical(user_id: str, padding: bytes = b"\0") -> float:
    return float(int.from_bytes(user_id.encode()[:PREFIX_BYTES].ljust(PREFIX_BYTES, padding)))


class Shelves:
    """One owner's records. `_mine` and `_points` are the only ways in, and both apply the owner."""

    def __init__(self, collection: Collection, policy: Policy, owner_key: str) -> None:
        self._collection = collection
        self._policy = policy
        self._account_id = id_at(int(digest("account", owner_key), 16) >> PASSAGE_BITS)
        self.owner_key = owner_key

    def _mine(self, shelves: Sequence[Shelf]) -> Any:
        return _on_shelves(self.owner_key, tuple(shelves))

    def _points(self, ids: Iterable[str], *fields: str) -> dict[str, dict[str, Any]]:
        found = self._collection.retrieve(list(set(ids)), ["shelf", *fields])
        payloads = ((str(point.id), point.payload) for point in found)
        return {id: held for id, held in payloads if _owner_key(held["shelf"]) == self.owner_key}

    def _labelled(self, labels: Iterable[Label]) -> Any:
        return any_of("tags", list({tag(self.owner_key, *label) for label in labels}))

    def account(self) -> Account | None:
        found = self._collection.retrieve([self._account_id], ["record"])
        return decode_account(found[0].payload["record"]) if found else None

    def get(self, ids: Iterable[str]) -> dict[str, Record]:
        """Those that exist, tombstones included."""
        found = self._points(ids, "record").items()
        return {id: decode_record(held["record"]) for id, held in found if "record" in held}

    def sketched(
        self, ids: Iterable[str], *, words: bool = False
    ) -> tuple[dict[str, Record], dict[str, Sketch]]:
        """The records and the passages with these ids."""
        found = self._points(ids, "record", "span", "thumb", *["words"] * words).items()
        records = {id: decode_record(held["record"]) for id, held in found if "record" in held}
        return records, {id: Sketch.of(held) for id, held in found}

    def find(self, labels: Items[Label], shelves: Sequence[Shelf] = LIVE) -> list[Record]:
        """The records that carry any of the labels."""
        if not labels:
            return []
        return list(self._scroll(self._mine(shelves), self._labelled(labels)))

    def all(self, shelves: Sequence[Shelf] = EVERY) -> Iterator[Record]:
        return self._scroll(self._mine(shelves))

    def _scroll(self, *conditions: Any) -> Iterator[Record]:
        payloads = (p.payload for p in self._collection.scroll(all_of(*conditions), ["record"]))
        return (decode_record(held["record"]) for held in payloads if "record" in held)

    def newest_first(
        self, shelves: Sequence[Shelf], labels: Items[Label], until: float | None, batch: int
    ) -> Iterator[Record]:
        conditions = [self._mine(shelves), *([self._labelled(labels)] if labels else [])]
        found = self._collection.in_order(conditions, None if until is None else -until, batch)
        for _, tied in groupby(found, key=lambda point: point.payload["order"]):
            records = (decode_record(point.payload["record"]) for point in tied)
            yield from sorted(records, key=lambda record: record.id, reverse=True)

    def due(self, now: datetime) -> Iterator[Record]:
        return self._scroll(self._mine(LIVE), between("due", high=now.timestamp()))

    def count(self, shelves: Sequence[Shelf] = LIVE) -> int:
        return self._collection.count(all_of(self._mine(shelves), HAS_ORDER))

    def search(self, searches: Sequence[tuple[Probe, Search]]) -> list[list[Any]]:
        """For each search, the nearest passages' ids and scores, in one round trip."""
        corpus = models.IdfCorpusParams(corpus=all_of(self._mine(LIVE)))
        own_idf = models.SearchParams(idf=corpus)
        requests = []
        for probe, search in searches:
            conditions = [self._mine(search.shelves)]
            if any(search.days):
                conditions.append(
                    between("days", *(d.toordinal() if d else None for d in search.days))
                )
            if search.labels:
                conditions.append(self._labelled(search.labels))
            is_dense = search.using == points.DENSE
            vector = probe.dense.tolist() if is_dense else points.sparse_vector(probe.sparse)
            request = models.QueryRequest(
                query=models.NearestQuery.model_construct(nearest=vector),
                using=search.using,
                filter=all_of(*conditions),
                params=None if is_dense else own_idf,
                limit=search.limit,
            )
            requests.append(request)
        return self._collection.query(requests) if requests else []

    def apply(self, changes: Changes, fence: int) -> None:
        """Write, except over points that the holder of a later lease has written."""
        overtaken = between("fence", low=fence + 1)
        if_mine = models.Filter(must_not=[overtaken])

        def head(record: Record) -> dict[str, Any]:
            if record.owner.key != self.owner_key:
                raise ValueError("the record belongs to another owner")
            return points.payload(record, self._policy, fence)

        def chosen(ids: Sequence[str]) -> models.Filter:
            return models.Filter(must=[having_ids(ids), self._mine(EVERY)], must_not=[overtaken])

        written = [
            p for r, passages in changes.written for p in points.points(r, passages, head(r))
        ]
        if account := changes.account:
            written.insert(0, self._account_point(account, fence))
        self._collection.put(written, if_mine)
        updates = (
            models.SetPayload(payload=head(r), filter=chosen([r.id])) for r in changes.updated
        )
        for batch in in_batches(updates, lambda update: update.payload):
            self._collection.write([models.SetPayloadOperation(set_payload=one) for one in batch])
        if changes.deleted:
            self._collection.write([delete(chosen(changes.deleted))])
        graves = (point for r in changes.buried for point in points.points(r, (), head(r)))
        self._collection.put(graves, if_mine)

    def _account_point(self, account: Account, fence: int) -> models.PointStruct:
        payload = {
            "shelf": _accounts(account.tenant),
            "order": _alphabetical(account.user_id),
            "fence": fence,
            "record": msgspec.json.encode(account).decode(),
        }
        return models.PointStruct(id=self._account_id, vector={}, payload=payload)

    def erase(self, written_by: int | None = None) -> None:
        """Delete all of it, or all that was written under one lease."""
        only = [] if written_by is None else [between("fence", written_by, written_by)]
        everything = (self._mine(EVERY), having_ids([self._account_id]))
        self._collection.write([delete(all_of(chosen, *only)) for chosen in everything])


class Store:
    """Opened on first use, so that a process can start, and publish, while Qdrant is down."""

    def __init__(self, open_collection: Callable[[], Collection], policy: Policy) -> None:
        self._open = open_collection
        self._policy = policy

    @cached_property
    def _collection(self) -> Collection:
        return self._open()

    def of(self, owner: Owner | str) -> Shelves:
        key = owner if isinstance(owner, str) else owner.key
        return Shelves(self._collection, self._policy, key)

    def owners_of(self, ids: Sequence[str]) -> dict[str, str]:
        """Whose each existing point is."""
        found = self._collection.retrieve(ids, ["shelf"])
        return {str(point.id): _owner_key(point.payload["shelf"]) for point in found}

    def owners_due(self, tenant: str | None, now: datetime) -> list[str]:
        due = self._collection.scroll(all_of(between("due", high=now.timestamp())), ["shelf"])
        owners = {_owner_key(point.payload["shelf"]) for point in due}
        return [owner for owner in owners if tenant in (None, tenant_of(owner))]

    def accounts(self, tenant: str, prefix: str = "", after: str = "") -> Iterator[Account]:
        """The tenant's users, in the order of their ids."""
        conditions = [
            any_of("shelf", [_accounts(tenant)]),
            between("order", high=_alphabetical(prefix, b"\xff")),
        ]
        found = self._collection.in_order(conditions, _alphabetical(max(prefix, after)), 200)
        for _, tied in groupby(found, key=lambda point: point.payload["order"]):
            accounts = (decode_account(point.payload["record"]) for point in tied)
            for account in sorted(accounts, key=lambda account: account.user_id):
                if account.user_id > after and account.user_id.startswith(prefix):
                    yield account

    def every_owner(self) -> list[Owner]:
        # Only accounts have no day.
        chosen = models.Filter(must=[HAS_ORDER], must_not=[between("days", 0)])
        found = self._collection.scroll(chosen, ["record"])
        accounts = (decode_account(point.payload["record"]) for point in found)
        return sorted(Owner(account.tenant, account.user_id) for account in accounts)

    def sync(self) -> None:
        self._collection.sync()

    def ping(self) -> None:
        self._collection.retrieve([1], False)
