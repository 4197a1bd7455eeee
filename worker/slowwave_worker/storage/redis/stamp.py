"""What Redis says of the store that it belongs to."""

from typing import NamedTuple

from slowwave_worker.errors import Misconfigured
from slowwave_worker.storage.format import FORMAT, refuse_if_newer
from slowwave_worker.storage.redis.database import Database

KEY = "slowwave:meta"
OLDEST_REDIS = (6, 2)


class Stamp(NamedTuple):
    format: int
    embedder: str = ""  # empty until both stores are ready for use
    embedder_identity: str = ""


def read(database: Database) -> Stamp:
    """It also refuses a Redis that this Slowwave cannot use."""
    version = str(database.info("server")["redis_version"])
    if tuple(int(number) for number in version.split(".")[:2]) < OLDEST_REDIS:
        raise Misconfigured(f"Redis {version} at REDIS_URL is too old: upgrade to 6.2 or later")
    format, embedder, identity = database.read("HMGET", KEY, *Stamp._fields)
    refuse_if_newer(int(format or FORMAT), "the Redis store")
    return Stamp(int(format or FORMAT), embedder or "", identity or "")


def write(database: Database, stamp: Stamp) -> None:
    database.run("HSET", KEY, *(part for pair in stamp._asdict().items() for part in pair))
