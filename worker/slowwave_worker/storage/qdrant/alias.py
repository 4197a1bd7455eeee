"""Which collection is in use. Edge has no aliases, so a collection of one point stands for one."""

import msgspec
from msgspec.structs import replace
from qdrant_client import QdrantClient, models

from slowwave_worker.storage.format import refuse_if_newer
from slowwave_worker.storage.qdrant import cluster
from slowwave_worker.storage.qdrant.collection import Client, Collection, translating_errors

POINT_ID = 1


class Layout(msgspec.Struct, frozen=True):
    """What the store holds, and where."""

    format: int
    embedder: str
    embedder_identity: str
    dimensions: int
    generation: int = 1
    draft: str | None = None  # what an unfinished rebuild was making
    shards: int = 0  # on a cluster


class CollectionAlias:
    """Rewriting its point switches to a rebuilt collection at a stroke."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._own = Collection(client, name)

    def read(self) -> Layout | None:
        for point in self._own.retrieve([POINT_ID], True) if self._own.exists() else ():
            refuse_if_newer(point.payload["format"], "the Qdrant store")
            return msgspec.convert(point.payload, Layout)
        return None

    def write(self, layout: Layout) -> None:
        self._own.create(1, indexes={})
        payload = msgspec.to_builtins(layout)
        own = Collection(self._client, self._own.name, is_replicated=layout.shards > 0)
        own.put([models.PointStruct(id=POINT_ID, vector={}, payload=payload)])
        self._own.sync()
        if layout.shards and isinstance(self._client, QdrantClient):
            # It may be older than the cluster, and no process can start without it.
            translating_errors(cluster.add_replicas, self._client, self._own.name)

    def collection(self, layout: Layout) -> Collection:
        return Collection(self._client, f"{self._own.name}-{layout.generation}", layout.shards)

    def drop_the_one_before(self, layout: Layout) -> None:
        """A kill may have come between a switch and the drop."""
        self.collection(replace(layout, generation=layout.generation - 1)).drop()

    def shards_for_a_new_collection(self) -> int:
        """One for each peer of a cluster."""
        if not isinstance(self._client, QdrantClient):
            return 0
        return len(translating_errors(cluster.peers_of, self._client))
