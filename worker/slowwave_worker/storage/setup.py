"""Making, opening and rebuilding the stores. Each says its format, and which embedder filled it."""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from slowwave_worker.batching import batched
from slowwave_worker.domain.owner import Owner
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import Misconfigured
from slowwave_worker.storage.format import FORMAT
from slowwave_worker.storage.migration.stores import Migration
from slowwave_worker.storage.qdrant import labels, points
from slowwave_worker.storage.qdrant.alias import CollectionAlias, Layout
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.filters import all_of, any_of
from slowwave_worker.storage.qdrant.rebuild import Progress, Rebuild, as_they_are, embedded_again
from slowwave_worker.storage.redis import stamp
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.leases import Lease, Leases
from slowwave_worker.storage.redis.users import UserIndex

USERS_PER_WRITE = 5000


def every_owner(collection: Collection) -> list[Owner]:
    found = collection.scroll(all_of(any_of("labels", [labels.USER_SUMMARY])), ["summary"])
    return sorted(points.decode_summary(point.payload["summary"]).owner for point in found)


@dataclass(frozen=True)
class Setup:
    database: Database
    leases: Leases
    users: UserIndex
    alias: CollectionAlias
    migration: Migration
    encoder: Encoder

    def open(self) -> Collection:
        """The collection in use: made now on a first start, and migrated now if it is old."""
        stamped, layout = stamp.read(self.database), self.alias.read()
        if layout is None or layout.format < FORMAT or stamped != _stamp_for(layout):
            with self.leases.maintenance() as lease:
                layout = self._prepare(lease)
                self._stamp(layout)
        if layout.embedder_identity != self.encoder.identity:
            raise Misconfigured(
                f"the store was filled by the embedder {layout.embedder}, which is not the one now "
                f"set ({self.encoder.embedder.name}; its file, pooling and passage prefix count "
                "too). Run `slowwave reindex` to embed everything again, or set the old one. No "
                "turn is lost."
            )
        return self.alias.collection(layout)

    def _prepare(self, lease: Lease) -> Layout:
        if layout := self.migration.run(lease):
            return layout
        encoder, shards = self.encoder, self.alias.shards_for_a_new_collection()
        layout = Layout(
            FORMAT, encoder.embedder.name, encoder.identity, encoder.dimensions, shards=shards
        )
        self.alias.collection(layout).create(layout.dimensions)
        self.alias.write(layout)
        return layout

    def _stamp(self, layout: Layout) -> None:
        """A Redis without the stamp is new, or was replaced, so its index of users is built."""
        if stamp.read(self.database) == _stamp_for(layout):
            return
        owners = every_owner(self.alias.collection(layout))
        for batch in batched(owners, USERS_PER_WRITE):
            with self.database.transaction() as transaction:
                self.users.add(transaction, batch)
        stamp.write(self.database, _stamp_for(layout))

    def rebuild(self, *, embed: bool, progress: Progress) -> None:
        """Publishing can go on meanwhile. Other processes must be restarted afterwards."""
        with self.leases.maintenance() as lease:
            layout, encoder = self._prepare(lease), self.encoder
            rebuild = Rebuild(self.alias, lease, progress)
            if embed:
                target = replace(
                    layout,
                    embedder=encoder.embedder.name,
                    embedder_identity=encoder.identity,
                    dimensions=encoder.dimensions,
                )
                convert = partial(embedded_again, encoder)
                self._stamp(rebuild.run(layout, target, convert, draft=encoder.identity))
            else:  # a draft may hold text erased since, so this is never resumed
                self._stamp(rebuild.run(layout, layout, as_they_are, draft=None))


def _stamp_for(layout: Layout) -> stamp.Stamp:
    return stamp.Stamp(FORMAT, layout.embedder, layout.embedder_identity)
