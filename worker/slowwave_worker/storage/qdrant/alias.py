"""Which collection is in use. Edge has no aliases, so a collection of one point stands for one."""

import msgspec
from qdrant_client import models

from slowwave_worker.storage.format import refuse_if_newer
from slowwave_worker.storage.qdrant.collection import Client, Collection

POINT_ID = 1


class Layout(msgspec.Struct, frozen=True):
    """What the store holds, and where."""

    format: int
    embedder: str
    embedder_identity: str
    dimensions: int
    generation: int = 1
    draft: str | None = None  # what an unfinished rebuild was making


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
        self._own.put([models.PointStruct(id=POINT_ID, vector={}, payload=payload)])
        self._own.sync()

    def collection(self, generation: int) -> Collection:
        return Collection(self._client, f"{self._own.name}-{generation}")
