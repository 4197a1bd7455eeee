"""One Qdrant collection, on a server or in Edge."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import structlog
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ApiException

from slowwave_worker.batching import batched
from slowwave_worker.errors import Busy, Misconfigured, Rejected, Unavailable
from slowwave_worker.storage.qdrant import cluster
from slowwave_worker.storage.qdrant.edge import EdgeClient
from slowwave_worker.storage.qdrant.filters import all_of, between, having_ids, unless_overtaken
from slowwave_worker.storage.qdrant.points import (
    DENSE,
    INDEXES,
    SPARSE,
    Payload,
    owner_key_of,
    with_payload,
)
from slowwave_worker.storage.qdrant.replication import (
    Effect,
    Write,
    ask_every_replica,
    is_confirmed_once_sent,
    known_alike,
)

log = structlog.get_logger()

Client = QdrantClient | EdgeClient

PAGE, LARGEST_ORDERED_PAGE = 500, 1000
POINT_CHARS, REQUEST_CHARS = 16_000, 4_000_000
RESEND_FOR_S, RESEND_EVERY_S = 60, 0.2
NO_COLLECTION = "has no such collection (404): after `reindex` or `compact`, restart this process"
A_REPLICA_IS_AWAY = (
    "a replica in the Qdrant cluster is down, or catching up. Start any node that is down. "
    "Remove one that is lost for good (`DELETE /cluster/peer/ID?force=true`)."
)


def translating_errors[**P, T](call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    try:
        return call(*args, **kwargs)
    except (ApiException, ResourceExhaustedResponse) as error:
        status = getattr(error, "status_code", None)
        if status == 429 or isinstance(error, ResourceExhaustedResponse):
            raise Busy("qdrant", "is limiting the rate of requests (429)") from error
        if status in (400, 413, 422):
            raise Rejected(f"qdrant refused the request ({status}): see its log") from error
        if status == 404:
            raise Unavailable("qdrant", NO_COLLECTION) from error
        why = f"answered {status}" if status else "is not answering"
        raise Unavailable("qdrant", why) from error


def _size_of(point: Any) -> int:
    return POINT_CHARS + len(point.payload.get("record", ""))


class Collection:
    """On a cluster it has `shards`, each holding some owners. Only a `Repository` keeps owners
    apart: here they merely say which shards need be asked."""

    def __init__(
        self,
        client: Client,
        name: str,
        shards: int = 0,
        owner_keys: Iterable[str] = (),
        *,
        is_replicated: bool = False,
    ) -> None:
        self._client = client
        self.name = name
        self._shards = shards
        self.is_replicated = is_replicated or shards > 0
        asked = {cluster.shard_of(key, shards) for key in owner_keys if shards} or range(shards)
        self._shard_keys: Any = sorted(asked) or None
        self._routing: dict[str, Any] = {"shard_key_selector": self._shard_keys} if shards else {}

    def of(self, owner_keys: Iterable[str]) -> Collection:
        if not self._shards:
            return self
        return Collection(self._client, self.name, self._shards, owner_keys)

    def exists(self) -> bool:
        return translating_errors(self._client.collection_exists, self.name)

    def create(self, dimensions: int, indexes: dict[str, Any] = INDEXES) -> None:
        client, patiently = self._client, cluster.CONSENSUS_TIMEOUT_S
        if not self.exists():
            translating_errors(
                client.create_collection,
                self.name,
                {DENSE: models.VectorParams(size=dimensions, distance=models.Distance.DOT)},
                {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                # Every search is of one user's records, where a scan is exact and quick.
                hnsw_config=models.HnswConfigDiff(m=0, payload_m=0),
                # So that a server rewrites a segment, and sheds erased text, sooner than it would.
                optimizers_config=models.OptimizersConfigDiff(
                    deleted_threshold=0.05, vacuum_min_vector_number=100
                ),
                sharding_method=models.ShardingMethod.CUSTOM if self._shards else None,
                shard_number=1,  # for each shard key, if it has them
                replication_factor=cluster.REPLICAS,
                write_consistency_factor=cluster.WRITE_CONSISTENCY,
                timeout=patiently,
            )
        if self._shards and isinstance(client, QdrantClient):
            translating_errors(cluster.create_shards, client, self.name, self._shards)
        for field, schema in indexes.items():
            # Fences are only read by id. A server in strict mode wants them indexed all the same.
            if field != "fence" or isinstance(client, QdrantClient):
                index = client.create_payload_index
                translating_errors(index, self.name, field, schema, timeout=patiently)

    def drop(self) -> None:
        patiently = cluster.CONSENSUS_TIMEOUT_S
        translating_errors(self._client.delete_collection, self.name, timeout=patiently)

    def _write(self, write: Write) -> None:
        """On a cluster, a write that is not confirmed may be on one replica of two. Qdrant never
        compares them, and a later try might read that one and write nothing. So it is resent."""
        client: Any = self._client
        if not self.is_replicated:
            translating_errors(client.batch_update_points, self.name, [write.operation])
            return
        give_up = time.monotonic() + RESEND_FOR_S
        while True:
            try:
                if translating_errors(is_confirmed_once_sent, client, self.name, write):
                    return
                log.warning("write_not_confirmed")
                raise Unavailable("qdrant", "has a write on some active replicas only")
            except Unavailable:
                if time.monotonic() > give_up:
                    raise
                time.sleep(RESEND_EVERY_S)

    def _by_shard(self, points: Iterable[Any]) -> dict[int | None, list[Any]]:
        shards, found = self._shards, defaultdict(list)
        for point in points:
            shard = cluster.shard_of(owner_key_of(point.payload), shards) if shards else None
            found[shard].append(point)
        return found

    def put(
        self,
        points: Iterable[Any],
        only_if: models.Filter | None = None,
        mode: models.UpdateMode | None = None,
    ) -> None:
        """In batches that stay well inside a server's request limit, and hold Edge up briefly."""
        for batch in batched(points, size=REQUEST_CHARS, size_of=_size_of):
            for shard, part in self._by_shard(batch).items():
                listed = models.PointsList.model_construct(
                    points=part, shard_key=shard, update_filter=only_if, update_mode=mode
                )
                operation = models.UpsertOperation.model_construct(upsert=listed)
                ids = list({point.id for point in part})
                effect: Effect = "changes" if mode == models.UpdateMode.UPDATE_ONLY else "stores"
                self._write(Write(operation, effect, [shard], all_of(having_ids(ids)), len(ids)))

    def update(self, fields_by_id: Mapping[str, Payload], only_if: models.Filter) -> None:
        """Set fields of points that exist, and keep their vectors."""
        if isinstance(self._client, EdgeClient) or len(fields_by_id) == 1:
            for id, fields in fields_by_id.items():
                chosen = all_of(having_ids([id]), only_if)
                change = models.SetPayload(
                    payload=fields, filter=chosen, shard_key=self._shard_keys
                )
                operation = models.SetPayloadOperation(set_payload=change)
                self._write(Write(operation, "changes", self._shard_keys or [None], chosen, 1))
            return
        # A server locks and syncs for each operation, so the points are written again in one.
        for ids in batched(fields_by_id, PAGE):
            found = self.retrieve(ids, True, vectors=True)
            changed = (with_payload(p, p.payload | fields_by_id[str(p.id)]) for p in found)
            self.put(changed, only_if, models.UpdateMode.UPDATE_ONLY)

    def delete(self, chosen: models.Filter) -> None:
        selector = models.FilterSelector(filter=chosen, shard_key=self._shard_keys)
        operation = models.DeleteOperation(delete=selector)
        self._write(Write(operation, "deletes", self._shard_keys or [None], chosen))

    def level(self, chosen: models.Filter, fence: int, check: Callable[[], object]) -> None:
        """Make these points the same in each replica. Where they differ, either may prevail.

        `check` comes before each write, and raises if the fence is no longer the latest.
        """
        client: Any = self._client
        translating_errors(cluster.catch_up, client)  # or a stale replica might prevail
        kept, only_if = list[str](), unless_overtaken(fence)
        for found in batched(self.scroll(chosen, True, with_vectors=True), PAGE):
            ids = [str(point.id) for point in found]
            alike = translating_errors(known_alike, client, self.name, self._shard_keys, ids)
            unlike = (point for point in found if str(point.id) not in alike)
            check()
            self.put((with_payload(p, p.payload | {"fence": fence}) for p in unlike), only_if)
            kept += ids
        check()
        self.delete(models.Filter(must=[chosen, only_if], must_not=[having_ids(kept)]))

    def require_every_replica(self) -> None:
        client: Any = self._client
        try:
            if self.is_replicated:
                translating_errors(ask_every_replica, client, self.name)
        except Unavailable:
            raise Misconfigured(A_REPLICA_IS_AWAY) from None

    def sync(self) -> None:
        """Make the writes so far outlast a power cut. A server has, before it answers."""
        if isinstance(self._client, EdgeClient):
            self._client.flush(self.name)

    def query(self, requests: Sequence[models.QueryRequest]) -> list[list[Any]]:
        if not requests:
            return []
        if self._shards:
            requests = [
                each.model_copy(update={"shard_key": self._shard_keys}) for each in requests
            ]
        if isinstance(self._client, QdrantClient):  # its own method copies each number of a vector
            batch = models.QueryRequestBatch(searches=list(requests))
            query = self._client.http.search_api.query_batch_points
            answers: Any = translating_errors(query, self.name, query_request_batch=batch).result
        else:
            answers = translating_errors(self._client.query_batch_points, self.name, requests)
        return [answer.points for answer in answers]

    def retrieve(self, ids: Sequence[Any], fields: Any, *, vectors: bool = False) -> list[Any]:
        if not ids:
            return []
        retrieve: Any = self._client.retrieve
        return list(
            translating_errors(retrieve, self.name, list(ids), fields, vectors, **self._routing)
        )

    def count(self, chosen: models.Filter | None) -> int:
        return translating_errors(self._client.count, self.name, chosen, **self._routing).count

    def _page(self, chosen: Any, limit: int, fields: Any, **options: Any) -> tuple[list[Any], Any]:
        scroll: Any = self._client.scroll
        options |= self._routing
        page = translating_errors(scroll, self.name, chosen, limit, with_payload=fields, **options)
        return page[0], page[1]

    def scroll(self, chosen: models.Filter | None, fields: Any, **options: Any) -> Iterator[Any]:
        points, offset = self._page(chosen, PAGE, fields, **options)
        yield from points
        while offset is not None:
            points, offset = self._page(chosen, PAGE, fields, offset=offset, **options)
            yield from points

    def first_in_order(self, chosen: models.Filter, limit: int, fields: Any) -> list[Any]:
        points, _ = self._page(chosen, limit, fields, order_by=models.OrderBy(key="order"))
        return points

    def last_in_order(self, conditions: list[Any], limit: int) -> list[Any]:
        order = models.OrderBy(key="order", direction=models.Direction.DESC)
        points, _ = self._page(all_of(*conditions), limit, ["record"], order_by=order)
        return points

    def in_order(
        self, conditions: list[Any], start: float | None, batch: int, *, falling: bool = False
    ) -> Iterator[Any]:
        """Points by their `order`, from `start` on. Qdrant pages unreliably within a tie."""
        direction = models.Direction.DESC if falling else models.Direction.ASC
        order, fields = models.OrderBy(key="order", direction=direction), ["order", "record"]
        unread = models.Range(lte=start) if falling else models.Range(gte=start)
        while True:
            rest = models.FieldCondition(key="order", range=unread)
            points, _ = self._page(all_of(*conditions, rest), batch, fields, order_by=order)
            if len(points) < batch:
                yield from points
                return
            last = points[-1].payload["order"]
            yield from (point for point in points if point.payload["order"] != last)
            yield from self.scroll(all_of(*conditions, between("order", last, last)), fields)
            unread = models.Range(lt=last) if falling else models.Range(gt=last)
            # Each batch costs a pass over all that is left, so a long read takes larger ones.
            batch = max(batch, min(2 * batch, LARGEST_ORDERED_PAGE))
