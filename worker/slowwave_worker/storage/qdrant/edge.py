"""Qdrant Edge behind the few qdrant-client methods that the store calls."""

import shutil
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import qdrant_edge as edge
from qdrant_client import models

from slowwave_worker.errors import Damaged, Unavailable
from slowwave_worker.storage.files import is_in_memory
from slowwave_worker.storage.qdrant.shard import Shard, discard, discard_leftovers, folders_by_name
from slowwave_worker.storage.qdrant.shard_files import bytes_to_open

Operation = edge.UpdateOperation

# Generous guesses at the room that a write takes: in the log and the segment, and in a copy's.
POINT_BYTES = 16_000
BYTES_PER_CHARACTER = 8
NEW_SHARD_BYTES = 14 * 1024 * 1024
COPY_HEADROOM_BYTES = 2 * 1024 * 1024


class Found(NamedTuple):
    """Edge's own points are passed on as they are: they have the attributes of the client's."""

    points: list[edge.ScoredPoint]


def _condition(condition: Any) -> Any:
    # Patterns that fail on a pydantic model are slow, and a recall has dozens of conditions.
    if isinstance(condition, models.FieldCondition):
        return _field_condition(condition)
    if isinstance(condition, models.Filter):
        return _filter(condition)
    return edge.HasIdCondition(set(condition.has_id))


def _field_condition(condition: Any) -> edge.FieldCondition:
    key, wanted = condition.key, condition.match
    if r := condition.range:
        return edge.FieldCondition(key, range=edge.RangeFloat(r.gte, r.gt, r.lte, r.lt))
    if isinstance(wanted, models.MatchValue):
        return edge.FieldCondition(key, match=edge.MatchValue(wanted.value))
    return edge.FieldCondition(key, match=edge.MatchAny(wanted.any))


def _filter(given: Any) -> Any:
    if given is None:
        return None
    must, must_not = ([*map(_condition, clause or ())] for clause in (given.must, given.must_not))
    return edge.Filter(must=must, must_not=must_not)


def _vector(vector: Any) -> Any:
    is_sparse = isinstance(vector, models.SparseVector)
    return edge.SparseVector(vector.indices, vector.values) if is_sparse else vector


def _query(request: Any) -> edge.QueryRequest:
    idf = request.params and request.params.idf
    nearest = request.query and edge.Query.Nearest(_vector(request.query.nearest), request.using)
    return edge.QueryRequest(
        limit=request.limit,
        query=nearest,
        filter=_filter(request.filter),
        params=idf and edge.SearchParams(idf=edge.IdfParams(_filter(idf.corpus))),
        with_payload=request.with_payload or False,
    )


def _operation(operation: Any) -> edge.UpdateOperation:
    match operation:
        case models.UpsertOperation(upsert=models.PointsList() as upsert):
            points: list[Any] = upsert.points
            return Operation.upsert_points(
                [
                    edge.Point(p.id, {name: _vector(v) for name, v in p.vector.items()}, p.payload)
                    for p in points
                ],
                _filter(upsert.update_filter),
                edge.UpdateMode.UpdateOnly if upsert.update_mode == "update_only" else None,
            )
        case models.SetPayloadOperation(set_payload=change):
            return Operation.set_payload_by_filter(_filter(change.filter), change.payload)
        case models.DeleteOperation(delete=models.FilterSelector(filter=chosen)):
            return Operation.delete_points_by_filter(_filter(chosen))
    raise NotImplementedError(type(operation))


def _upserted(operation: Any) -> list[Any]:
    match operation:
        case models.UpsertOperation(upsert=models.PointsList(points=points)):
            return points
    return []


def _bytes_needed(points: Sequence[Any]) -> int:
    texts = (v for point in points for v in (point.payload or {}).values() if isinstance(v, str))
    return POINT_BYTES * len(points) + BYTES_PER_CHARACTER * sum(map(len, texts))


class EdgeClient:
    """Each collection is a shard in its own folder. Only one process may have them open.

    `require_bytes` raises if the disk has no room for a write, which would kill the process.
    """

    def __init__(
        self, folder: Path, require_bytes: Callable[[int], object] = lambda _: None
    ) -> None:
        self._folder = folder
        self._require_bytes = require_bytes
        self._shards: dict[str, Shard] = {}
        self._opening = threading.Lock()
        self._closed = False
        discard_leftovers(folder)

    def _shard(self, name: str) -> Shard:
        with self._opening:
            if self._closed:
                raise Unavailable("qdrant", "is shutting down")
            if name not in self._shards:
                if not (folders := folders_by_name(self._folder).get(name)):
                    raise Damaged([f"{self._folder / name} is missing"])
                self._require_bytes(bytes_to_open(folders[0]))
                self._shards[name] = Shard(folders[0])
            return self._shards[name]

    def points_by_collection(self) -> dict[str, int]:
        """Opens every shard."""
        counts = {}
        for name in folders_by_name(self._folder):
            with self._shard(name).reading() as shard:
                counts[name] = shard.info().points_count
        return counts

    def compact(self, collection_name: str) -> float:
        """Leave no byte of what has been deleted or overwritten. Other calls go on meanwhile."""
        self._require_bytes(NEW_SHARD_BYTES)
        return self._shard(collection_name).compact(
            lambda: self._require_bytes(COPY_HEADROOM_BYTES)
        )

    def collection_exists(self, collection_name: str) -> bool:
        return collection_name in self._shards or collection_name in folders_by_name(self._folder)

    def create_collection(
        self,
        collection_name: str,
        vectors_config: dict[str, models.VectorParams],
        sparse_vectors_config: dict[str, models.SparseVectorParams] | None = None,
        **_: object,
    ) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        # On a tmpfs, caching the vectors gains nothing, and takes 32 MB of it for each shard.
        memory = edge.Memory.Cold if is_in_memory(self._folder) else None
        config = edge.EdgeConfig(
            vectors={
                name: edge.EdgeVectorParams(params.size, edge.Distance.Dot, memory=memory)
                for name, params in vectors_config.items()
            },
            sparse_vectors={
                name: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)
                for name in sparse_vectors_config or ()
            },
            hnsw_config=edge.HnswIndexConfig(0, 100, 10_000, payload_m=0),
            max_search_threads=1,
        )
        self._require_bytes(NEW_SHARD_BYTES)
        # Made aside and moved into place, so that a kill never leaves half a shard.
        draft = self._folder / ".draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        edge.EdgeShard.create(str(draft), config).close()
        draft.rename(self._folder / collection_name)

    def delete_collection(self, collection_name: str, **_: object) -> None:
        if shard := self._shards.pop(collection_name, None):
            shard.close()
        for folder in reversed(folders_by_name(self._folder).get(collection_name, [])):
            discard(folder)

    def create_payload_index(
        self, collection_name: str, field_name: str, field_schema: Any, **_: object
    ) -> None:
        schema: Any = edge.PayloadSchemaType.Float
        match field_schema:
            case models.KeywordIndexParams():
                schema = edge.KeywordIndexParams(is_tenant=field_schema.is_tenant)
            case models.IntegerIndexParams():
                schema = edge.IntegerIndexParams(field_schema.lookup, field_schema.range)
        self._shard(collection_name).create_index(field_name, schema)

    def batch_update_points(self, collection_name: str, update_operations: Sequence[Any]) -> None:
        for operation in update_operations:
            points = _upserted(operation)
            self._require_bytes(_bytes_needed(points))
            self._shard(collection_name).update(_operation(operation), [p.id for p in points])

    def query_batch_points(self, collection_name: str, requests: Sequence[Any]) -> list[Found]:
        with self._shard(collection_name).reading() as shard:
            return [Found(shard.query(_query(request))) for request in requests]

    def retrieve(
        self, collection_name: str, ids: list[Any], with_payload: Any, with_vectors: Any = False
    ) -> list[edge.Record]:
        with self._shard(collection_name).reading() as shard:
            return shard.retrieve(ids, with_payload, with_vectors)

    def scroll(
        self,
        collection_name: str,
        scroll_filter: models.Filter | None,
        limit: int,
        with_payload: Any,
        with_vectors: Any = False,
        offset: Any = None,
        order_by: models.OrderBy | None = None,
    ) -> tuple[list[edge.Record], Any]:
        order = None
        if order_by:
            falling = order_by.direction == models.Direction.DESC
            order = edge.OrderBy(
                order_by.key, edge.Direction.Desc if falling else edge.Direction.Asc
            )
        chosen = _filter(scroll_filter)
        request = edge.ScrollRequest(offset, limit, chosen, with_payload, with_vectors, order)
        with self._shard(collection_name).reading() as shard:
            return shard.scroll(request)

    def count(self, collection_name: str, count_filter: models.Filter | None) -> models.CountResult:
        request = edge.CountRequest(filter=_filter(count_filter))
        with self._shard(collection_name).reading() as shard:
            return models.CountResult(count=shard.count(request))

    def flush(self, collection_name: str) -> None:
        """A write survives a kill at once, and a power cut after this."""
        self._require_bytes(0)
        self._shard(collection_name).flush()

    def close(self) -> None:
        self._closed = True
        while self._shards:
            self._shards.popitem()[1].close()
