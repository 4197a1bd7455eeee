"""The way to every owner's records."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from slowwave_worker.batching import batched
from slowwave_worker.domain.owner import Owner, tenant_of
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.user_summary import UserSummary, summary_id
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import NO_SUCH_MEMORY, Invalid, NotFound
from slowwave_worker.storage.qdrant import points
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.filters import all_of, between
from slowwave_worker.storage.qdrant.rebuild import Progress
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.qdrant.scoping import belonging_to
from slowwave_worker.storage.redis.changes import ChangeFeed
from slowwave_worker.storage.redis.erasures import Erasures
from slowwave_worker.storage.redis.leases import Lease, Leases
from slowwave_worker.storage.redis.users import UserIndex
from slowwave_worker.storage.redis.writers import UnfinishedWriters
from slowwave_worker.storage.setup import Setup, every_owner
from slowwave_worker.storage.unit_of_work import UnitOfWork

ERASURES_PER_READ = 100


@dataclass
class Store:
    """Opened on first use, so that a process can start, and publish, while Qdrant is down."""

    setup: Setup
    leases: Leases
    users: UserIndex
    erasures: Erasures
    unfinished: UnfinishedWriters
    feed: ChangeFeed
    encoder: Encoder
    policy: Policy

    @cached_property
    def _collection(self) -> Collection:
        return self.setup.open()

    def of(self, owner_key: str) -> Repository:
        """All that an owner has, for looking after it. What a caller sees comes from `reading`."""
        return self.reading(Scope(owner_key))

    def reading(self, scope: Scope) -> Repository:
        stored = Repository(self._collection, self.policy, scope)
        return stored.without_shadowed(scope.shadows_at) if scope.shadows_at else stored

    @contextmanager
    def writing(self, owner_key: str, job: Lease | None = None) -> Iterator[UnitOfWork]:
        """Hold the owner's write lease. An edit revokes a `job`'s lease under this same lease."""
        stored = self.of(owner_key)
        with self.leases.for_writing(owner_key) as lease:
            if job:
                job.check()
            with self._on_level_replicas(stored, lease):
                yield UnitOfWork(stored, lease, self.encoder, self.users, self.feed, self.erasures)

    @contextmanager
    def _on_level_replicas(self, stored: Repository, lease: Lease) -> Iterator[None]:
        """A retry that read the one replica with its first try would succeed without writing."""
        if not self._collection.is_replicated:
            yield
            return
        if self.unfinished.has(stored.owner_key):
            if erased_at := self.erasures.fence_of(stored.owner_key):
                stored.erase(before=erased_at)  # a late write must not be given a new fence
            stored.level(lease.fence, lease.check)
        else:
            self.unfinished.add(lease, stored.owner_key)
        try:
            yield
        except NotFound, Invalid:  # the request was refused, and no write failed
            self.unfinished.remove(lease, stored.owner_key)
            raise
        self.unfinished.remove(lease, stored.owner_key)

    def owner_keys_of(self, ids: Sequence[str]) -> dict[str, str]:
        """Whose each existing point is."""
        found = self._collection.retrieve(ids, ["partition"])
        return {str(point.id): points.owner_key_of(point.payload) for point in found}

    def owner_key_of(self, holder: str, id: str) -> str:
        """Whose a memory is. It exists only for its own tenant or owner as `holder`."""
        owner_key = self.owner_keys_of([id]).get(id, "")
        if holder not in (tenant_of(owner_key), owner_key):
            raise NotFound(NO_SUCH_MEMORY)
        return owner_key

    def owner_keys_due(self, tenant: str | None, now: datetime) -> list[str]:
        due = self._collection.scroll(all_of(between("due", high=now.timestamp())), ["partition"])
        owner_keys = {points.owner_key_of(point.payload) for point in due}
        return [key for key in owner_keys if tenant in (None, tenant_of(key))]

    def erase_late_writes(self) -> int:
        """Those that came after their owner's erasure. Returns for how many owners."""
        erased_at, late = self.erasures.fences(), set[str]()
        for owner_keys in batched(erased_at, ERASURES_PER_READ):
            older = between("fence", high=max(erased_at[key] for key in owner_keys))
            chosen = all_of(belonging_to(owner_keys), older)
            for point in self._collection.scroll(chosen, ["partition", "fence"]):
                if point.payload["fence"] < erased_at[key := points.owner_key_of(point.payload)]:
                    late.add(key)
        for key in late:
            self.of(key).erase(before=erased_at[key])
        return len(late)

    def owners(self, tenant: str | None) -> list[Owner]:
        collection = self._collection
        return self.users.page(tenant) if tenant else every_owner(collection)

    def summaries(self, listed: Iterable[Owner]) -> list[UserSummary]:
        # Opening the collection may fill the index of users, which `listed` may be reading.
        collection, owners = self._collection, list(listed)
        found = collection.retrieve([summary_id(owner.key) for owner in owners], ["summary"])
        stored = (points.decode_summary(point.payload["summary"]) for point in found)
        by_owner = {summary.owner: summary for summary in stored}
        return [by_owner.get(owner) or UserSummary(*owner) for owner in owners]

    def rebuild(self, *, embed: bool, progress: Progress) -> None:
        self.setup.rebuild(embed=embed, progress=progress)
        vars(self).pop("_collection", None)

    def sync(self) -> None:
        self._collection.sync()

    def ping(self) -> None:
        self._collection.retrieve([1], False)
