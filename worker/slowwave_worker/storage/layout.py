"""Opening the stores: each says what format it is in, and which embedder filled it."""

from redis import Redis

from slowwave_worker.domain.record import FORMAT
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import Misconfigured
from slowwave_worker.storage.qdrant.collection import Catalogue, Collection, Layout, refuse_if_newer
from slowwave_worker.storage.redis.leases import Leases

META = "slowwave:meta"


def check_redis(redis: Redis) -> None:
    refuse_if_newer(int(redis.hget(META, "format") or FORMAT), "the Redis store")


def stamp_redis(redis: Redis, layout: Layout) -> None:
    fields = ("format", "embedder", "embedder_identity")
    redis.hset(META, mapping={name: getattr(layout, name) for name in fields})


def open_collection(catalogue: Catalogue, encoder: Encoder, leases: Leases) -> Collection:
    """The collection in use, made now if this is the first start."""
    check_redis(leases.redis)
    if (layout := catalogue.read()) is None:
        with leases.wait_for("setup"):
            if (layout := catalogue.read()) is None:
                layout = Layout(FORMAT, encoder.embedder.name, encoder.identity, encoder.dimensions)
                catalogue.collection(layout.generation).create(layout.dimensions)
                catalogue.write(layout)
    if layout.embedder_identity != encoder.identity:
        raise Misconfigured(
            f"the store was filled by the embedder {layout.embedder}, which is not the one now set "
            f"({encoder.embedder.name}; its file, pooling and passage prefix count too). Run "
            "`slowwave reindex` to embed everything again, or set the old one. No turn is lost."
        )
    stamp_redis(leases.redis, layout)
    return catalogue.collection(layout.generation)
