"""One Qdrant collection, on a server or in Edge, and the catalogue that says which is in use."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ParamSpec, TypeVar

import msgspec
from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ApiException

from slowwave_worker.batching import batched
from slowwave_worker.domain.record import FORMAT
from slowwave_worker.errors import Misconfigured, Rejected, Unavailable
from slowwave_worker.storage.qdrant.edge import EdgeClient
from slowwave_worker.storage.qdrant.points import DENSE, INDEXES, SPARSE

Client = QdrantClient | EdgeClient
P = ParamSpec("P")
T = TypeVar("T")

PAGE = 500
POINT_CHARS, REQUEST_CHARS = 16_000, 4_000_000


def reaching(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    try:
        return call(*args, **kwargs)
    except ApiException as error:
        status = getattr(error, "status_code", None)
        if status in (400, 413, 422):
            raise Rejected(f"qdrant refused the request ({status}): see its log") from error
        raise Unavailable(
            "qdrant", f"answered {status}" if status else "is not answering"
        ) from error


def between(field: str, low: float | None = None, high: float | None = None) -> Any:
    return models.FieldCondition(key=field, range=models.Range(gte=low, lte=high))


def any_of(field: str, values: Sequence[Any]) -> Any:
    match = models.MatchValue(value=values[0]) if len(values) == 1 else models.MatchAny(any=values)
    return models.FieldCondition(key=field, match=match)


def having_ids(ids: Sequence[Any]) -> Any:
    return models.HasIdCondition(has_id=list(ids))


def all_of(*conditions: Any) -> models.Filter:
    return models.Filter(must=list(conditions))


def upsert(points: list[Any], only_if: models.Filter | None = None) -> models.UpsertOperation:
    listed = models.PointsList.model_construct(points=points, update_filter=only_if)
    return models.UpsertOperation.model_construct(upsert=listed)


def in_batches(items: Iterable[T], payload: Callable[[T], dict[str, Any]]) -> Iterator[list[T]]:
    """Batches that stay well inside a server's request limit, and hold Edge up only briefly."""
    return batched(
        items,
        size=REQUEST_CHARS,
        size_of=lambda item: POINT_CHARS + len(payload(item).get("record", "")),
    )


def delete(chosen: models.Filter) -> models.DeleteOperation:
    return models.DeleteOperation(delete=models.FilterSelector(filter=chosen))


class Collection:
    """Knows nothing of owners. Only `Store`, and rebuilding, may use it."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self.name = name

    def exists(self) -> bool:
        return reaching(self._client.collection_exists, self.name)

    def create(self, dimensions: int, indexes: dict[str, Any] = INDEXES) -> None:
        if not self.exists():
            reaching(
                self._client.create_collection,
                self.name,
                {DENSE: models.VectorParams(size=dimensions, distance=models.Distance.DOT)},
                {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                # Every search is of one user's records, where a scan is exact and quick.
                hnsw_config=models.HnswConfigDiff(m=0, payload_m=0),
            )
        for field, schema in indexes.items():
            # Fences are only read by id. A server in strict mode wants them indexed all the same.
            if field != "fence" or isinstance(self._client, QdrantClient):
                reaching(self._client.create_payload_index, self.name, field, schema)

    def drop(self) -> None:
        reaching(self._client.delete_collection, self.name)

    def write(self, operations: Sequence[Any]) -> None:
        if operations:
            reaching(self._client.batch_update_points, self.name, operations)

    def put(self, points: Iterable[Any], only_if: models.Filter | None = None) -> None:
        for batch in in_batches(points, lambda point: point.payload):
            self.write([upsert(batch, only_if)])

    def sync(self) -> None:
        """Make the writes so far outlast a power cut. A server has, before it answers."""
        if isinstance(self._client, EdgeClient):
            self._client.flush(self.name)

    def query(self, requests: Sequence[models.QueryRequest]) -> list[list[Any]]:
        answers: Any = reaching(self._client.query_batch_points, self.name, requests)
        return [answer.points for answer in answers]

    def retrieve(self, ids: Sequence[Any], fields: Any, *, vectors: bool = False) -> list[Any]:
        if not ids:
            return []
        found: Any = reaching(self._client.retrieve, self.name, list(ids), fields, vectors)
        return list(found)

    def count(self, chosen: models.Filter | None) -> int:
        return reaching(self._client.count, self.name, chosen).count

    def _page(self, chosen: Any, limit: int, fields: Any, **options: Any) -> tuple[list[Any], Any]:
        scroll: Any = self._client.scroll
        page = reaching(scroll, self.name, chosen, limit, with_payload=fields, **options)
        return page[0], page[1]

    def scroll(self, chosen: models.Filter | None, fields: Any) -> Iterator[Any]:
        points, offset = self._page(chosen, PAGE, fields)
        yield from points
        while offset is not None:
            points, offset = self._page(chosen, PAGE, fields, offset=offset)
            yield from points

    def in_order(self, conditions: list[Any], start: float | None, batch: int) -> Iterator[Any]:
        """Points by their `order`, from `start` on. Qdrant pages unreliably within a tie."""
        order, fields = models.OrderBy(key="order"), ["order", "record"]
        floor = models.Range(gte=start)
        while True:
            rest = models.FieldCondition(key="order", range=floor)
            points, _ = self._page(all_of(*conditions, rest), batch, fields, order_by=order)
            if len(points) < batch:
                yield from points
                return
            last = points[-1].payload["order"]
            yield from (point for point in points if point.payload["order"] != last)
            yield from self.scroll(all_of(*conditions, between("order", last, last)), fields)
            floor = models.Range(gt=last)


class Layout(msgspec.Struct, frozen=True):
    """What the store holds, and where."""

    format: int
    embedder: str
    embedder_identity: str
    dimensions: int
    generation: int = 1
    draft: str | None = None  # the embedder that an unfinished rebuild was using


def refuse_if_newer(found: int, where: str) -> None:
    if found > FORMAT:
        raise Misconfigured(
            f"{where} is in format {found}, and this Slowwave reads up to format {FORMAT}. "
            "Nothing was changed. Upgrade Slowwave."
        )


class Catalogue:
    """A one-point collection. Rewriting that point switches to a rebuilt collection at a stroke."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._own = Collection(client, name)

    def read(self) -> Layout | None:
        for point in self._own.retrieve([1], True) if self._own.exists() else ():
            refuse_if_newer(point.payload["format"], "the Qdrant store")
            return msgspec.convert(point.payload, Layout)
        return None

    def write(self, layout: Layout) -> None:
        self._own.create(1, indexes={})
        point = models.PointStruct(id=1, vector={}, payload=msgspec.to_builtins(layout))
        self._own.write([upsert([point])])
        self._own.sync()

    def collection(self, generation: int) -> Collection:
        return Collection(self._client, f"{self._own.name}-{generation}")
