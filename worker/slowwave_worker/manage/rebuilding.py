"""Copying the store into a fresh collection: to change the embedder, or to shed deleted bytes."""

import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace
from qdrant_client import models
from redis import Redis

from slowwave_worker.batching import batched
from slowwave_worker.errors import Unavailable
from slowwave_worker.parts import Parts
from slowwave_worker.storage.layout import stamp_redis
from slowwave_worker.storage.ledger import NEEDS_COMPACTION
from slowwave_worker.storage.qdrant import points
from slowwave_worker.storage.qdrant.collection import Collection, all_of, delete, having_ids
from slowwave_worker.storage.redis.sessions import decode_record

BATCH = 200
Progress = Callable[[int, int], object]


def _as_stored(point: Any) -> Any:
    vectors = {
        name: points.sparse_vector(vector) if name == points.SPARSE else vector
        for name, vector in (point.vector or {}).items()
    }
    return models.PointStruct.model_construct(
        id=str(point.id), vector=vectors, payload=point.payload
    )


def _embedded_again(parts: Parts, found: list[Any]) -> list[Any]:
    heads = [point for point in found if "record" in point.payload]
    records = {str(p.id): decode_record(p.payload["record"]) for p in heads if "span" in p.payload}
    encoded = parts.encoder.passages([record.text for record in records.values()])
    rebuilt = []
    for point in heads:
        if record := records.get(str(point.id)):
            # The record's own point last: its presence says that its passages are there too.
            rebuilt += reversed(points.points(record, encoded[record.text], point.payload))
        else:
            rebuilt.append(_as_stored(point))
    return rebuilt


def _fences(collection: Collection, ids: list[Any]) -> dict[str, int]:
    return {str(point.id): point.payload["fence"] for point in collection.retrieve(ids, ["fence"])}


def _copy(parts: Parts, old: Collection, new: Collection, embed: bool, progress: Progress) -> None:
    """Bring `new` level with `old`. What an interrupted run copied is kept, if unchanged."""
    for batch in batched(new.scroll(None, False), BATCH):
        ids = [str(point.id) for point in batch]
        if gone := set(ids) - set(_fences(old, ids)):
            new.write([delete(all_of(having_ids(list(gone))))])
    total, done = old.count(None), 0
    for batch in batched(old.scroll(None, ["fence"]), BATCH):
        copied = _fences(new, [point.id for point in batch])
        ids = [point.id for point in batch if copied.get(str(point.id)) != point.payload["fence"]]
        found = old.retrieve(ids, True, vectors=not embed)
        new.put(_embedded_again(parts, found) if embed else map(_as_stored, found))
        done += len(batch)
        progress(done, total)
    new.sync()


def rebuild(parts: Parts, *, embed: bool, progress: Progress) -> None:
    """Publishing can go on meanwhile. Other processes must be restarted afterwards."""
    catalogue, encoder = parts.catalogue, parts.encoder
    with parts.leases.maintenance() as lease:
        if (layout := catalogue.read()) is None:
            return
        target = replace(layout, generation=layout.generation + 1, draft=None)
        if embed:
            identity, name = encoder.identity, encoder.embedder.name
            target = replace(
                target, embedder=name, embedder_identity=identity, dimensions=encoder.dimensions
            )
        old, new = (catalogue.collection(each.generation) for each in (layout, target))
        catalogue.collection(layout.generation - 1).drop()
        # A draft may hold text erased since, so only a re-embedding is worth resuming.
        resumed = embed and layout.draft == target.embedder_identity
        if not resumed:
            new.drop()
            catalogue.write(replace(layout, draft=target.embedder_identity))
        new.create(target.dimensions)
        _copy(parts, old, new, embed, progress)
        lease.check()
        catalogue.write(target)
        stamp_redis(parts.redis, target)
        old.drop()


def compact(parts: Parts, progress: Progress) -> None:
    """Leave no byte of what has been erased in either store's files."""
    rebuild(parts, embed=False, progress=progress)
    _wait_for_rewrite(parts.redis)
    parts.redis.bgrewriteaof()
    if _wait_for_rewrite(parts.redis) != "ok":
        raise Unavailable("redis", "could not rewrite its append-only file: see its log")
    parts.meters.retract(NEEDS_COMPACTION)


def _wait_for_rewrite(redis: Redis) -> str:
    while True:
        state = redis.info("persistence")
        if not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]):
            return str(state["aof_last_bgrewrite_status"])
        time.sleep(0.02)
