"""Qdrant Edge behind the REST routes that the store calls, so that tests can use qdrant-client.

python -m tests.support.qdrant_rest FOLDER PORT
"""

import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from qdrant_client import models

from slowwave_worker.storage.qdrant.edge import EdgeClient

DONE = {"operation_id": 0, "status": "completed"}


def _ok(result):
    return {"result": result, "status": "ok", "time": 0}


def _point(point):
    id = point.id if isinstance(point.id, int) else str(point.id)
    vectors = point.vector and {
        name: vector
        if isinstance(vector, list)
        else {"indices": vector.indices, "values": vector.values}
        for name, vector in point.vector.items()
    }
    return {"id": id, "payload": point.payload, "vector": vectors}


def create_app(folder):
    edge, app = EdgeClient(folder), FastAPI()

    @app.get("/")
    async def info():
        return {"title": "stand-in", "version": "1.19.0"}

    @app.get("/readyz")
    async def ready():
        return "all shards are ready"

    @app.get("/cluster")
    async def cluster():
        return _ok({"status": "disabled"})

    @app.get("/collections/{name}/exists")
    async def exists(name: str):
        return _ok({"exists": edge.collection_exists(name)})

    @app.put("/collections/{name}")
    async def create(name: str, body: models.CreateCollection):
        edge.create_collection(name, body.vectors, body.sparse_vectors)
        return _ok(True)

    @app.delete("/collections/{name}")
    async def drop(name: str):
        edge.delete_collection(name)
        return _ok(True)

    @app.put("/collections/{name}/index")
    async def index(name: str, body: models.CreateFieldIndex):
        edge.create_payload_index(name, body.field_name, body.field_schema)
        return _ok(DONE)

    @app.post("/collections/{name}/points/batch")
    async def update(name: str, body: models.UpdateOperations):
        edge.batch_update_points(name, body.operations)
        return _ok([DONE] * len(body.operations))

    @app.post("/collections/{name}/points/query/batch")
    async def query(name: str, body: models.QueryRequestBatch):
        answers = edge.query_batch_points(name, body.searches)
        return _ok(
            [
                {"points": [_point(p) | {"score": p.score, "version": 0} for p in a.points]}
                for a in answers
            ]
        )

    @app.post("/collections/{name}/points")
    async def retrieve(name: str, body: models.PointRequest):
        return _ok(
            [*map(_point, edge.retrieve(name, body.ids, body.with_payload, body.with_vector))]
        )

    @app.post("/collections/{name}/points/scroll")
    async def scroll(name: str, body: models.ScrollRequest):
        points, offset = edge.scroll(
            name,
            body.filter,
            body.limit,
            body.with_payload,
            body.with_vector,
            body.offset,
            body.order_by,
        )
        return _ok({"points": [*map(_point, points)], "next_page_offset": offset and str(offset)})

    @app.post("/collections/{name}/points/count")
    async def count(name: str, body: models.CountRequest):
        return _ok(edge.count(name, body.filter))

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(Path(sys.argv[1])), port=int(sys.argv[2]), log_level="warning")
