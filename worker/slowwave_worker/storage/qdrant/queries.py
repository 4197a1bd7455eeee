"""The queries of a recall, as Qdrant takes them. Any of them can share a round trip."""

from collections.abc import Iterable, Iterator
from typing import Any

from qdrant_client import models

from slowwave_worker.domain.ids import address_of
from slowwave_worker.domain.user_summary import summary_id
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.encoders.encoder import QueryVectors
from slowwave_worker.storage.qdrant import labels, points
from slowwave_worker.storage.qdrant.filters import all_of, between, having_ids
from slowwave_worker.storage.qdrant.scoping import Scoping
from slowwave_worker.storage.search import DISTILLED, LIVE, Matches, Search

MOST_STANDING = 1000  # in one round trip
STANDING_FIELDS = ["record", "int8"]


def summaries(owner_keys: tuple[str, ...]) -> models.QueryRequest:
    chosen = all_of(having_ids([*map(summary_id, owner_keys)]))
    return models.QueryRequest(filter=chosen, limit=len(owner_keys), with_payload=["summary"])


def always_standing(scoping: Scoping) -> models.QueryRequest:
    """The constraints, and what is pinned."""
    wanted = scoping.labelled([labels.current("constraint"), labels.PINNED])
    chosen = all_of(scoping.condition(LIVE), wanted)
    return models.QueryRequest(filter=chosen, limit=MOST_STANDING, with_payload=STANDING_FIELDS)


def maybe_standing(
    askers: Scoping, directions: Iterable[tuple[str, Floats]], each: int
) -> Iterator[models.QueryRequest]:
    """The tenant's own fields; and for each kind and direction, the entries furthest along it."""
    distilled = askers.condition(DISTILLED)
    own_fields = all_of(distilled, askers.labelled([labels.CURRENT_OWN_FIELD]))
    yield models.QueryRequest(filter=own_fields, limit=MOST_STANDING, with_payload=STANDING_FIELDS)
    for kind, direction in directions:
        yield models.QueryRequest(
            query=_nearest(direction.tolist()),
            using=points.DENSE,
            filter=all_of(distilled, askers.labelled([labels.current(kind)])),
            limit=each,
            with_payload=STANDING_FIELDS,
        )


def searching(
    scoping: Scoping, searches: Iterable[tuple[QueryVectors, Search]]
) -> Iterator[models.QueryRequest]:
    own_idf = models.SearchParams(
        idf=models.IdfCorpusParams(corpus=all_of(scoping.condition(LIVE)))
    )
    for query, search in searches:
        conditions = [scoping.condition(search.partitions)]
        if any(search.days):
            conditions.append(between("days", *(d.toordinal() if d else None for d in search.days)))
        if search.kinds:
            conditions.append(scoping.labelled(map(labels.of_kind, search.kinds)))
        vector: Any
        if search.by == "meaning":
            vector, using, params = query.dense.tolist(), points.DENSE, None
        else:
            vector = points.sparse_vector(points.BM25.embed_query(query.text))
            using, params = points.SPARSE, own_idf
        yield models.QueryRequest(
            query=_nearest(vector),
            using=using,
            filter=all_of(*conditions),
            params=params,
            limit=search.limit,
        )


def matches(hits: list[Any]) -> Matches:
    return Matches([address_of(hit.id) for hit in hits], [hit.score for hit in hits])


def _nearest(vector: Any) -> models.NearestQuery:
    return models.NearestQuery.model_construct(nearest=vector)  # checking each number is slow
