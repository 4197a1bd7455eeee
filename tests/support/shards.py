"""A small Edge collection, written and read through the client as the store does."""

from uuid import UUID

from qdrant_client import models

from slowwave_worker.storage.qdrant.edge import EdgeClient

NAME = "records"


def point_id(number):
    """Scattered, so that a copy has passed some and not others."""
    return str(UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))


def created(folder, **options):
    client = EdgeClient(folder, **options)
    dense = {"dense": models.VectorParams(size=4, distance=models.Distance.DOT)}
    client.create_collection(NAME, dense, {"sparse": models.SparseVectorParams()})
    keyword = models.KeywordIndexParams(type="keyword", is_tenant=True)
    client.create_payload_index(NAME, "owner", keyword)
    client.create_payload_index(NAME, "fence", models.PayloadSchemaType.FLOAT)
    return client


def where(key, value):
    return models.Filter(must=[models.FieldCondition(key=key, match={"value": value})])


def put(numbers, owner="ada", text="fig", fence=0):
    """Leaves a point with a later fence as it is."""
    sparse = models.SparseVector(indices=[fence], values=[1])
    points = [
        models.PointStruct(
            id=point_id(n),
            vector={"dense": [n, fence, 0, 1], "sparse": sparse} if (n + fence) % 7 else {},
            payload={"owner": owner, "text": text, "fence": fence},
        )
        for n in numbers
    ]
    later = models.FieldCondition(key="fence", range=models.Range(gt=fence))
    listed = models.PointsList(points=points, update_filter=models.Filter(must_not=[later]))
    return models.UpsertOperation(upsert=listed)


def erase(owner):
    return models.DeleteOperation(delete=models.FilterSelector(filter=where("owner", owner)))


def reword(owner, text):
    change = models.SetPayload(payload={"text": text}, filter=where("owner", owner))
    return models.SetPayloadOperation(set_payload=change)


def contents(client):
    records, _ = client.scroll(NAME, None, 100_000, True, True)
    return {
        str(r.id): (r.payload, {n: getattr(v, "indices", v) for n, v in r.vector.items()})
        for r in records
    }
