"""Whether Redis and Qdrant are fit for use. Each check describes one, or says what to mend."""

from pathlib import Path

from slowwave_worker.errors import Misconfigured, Unavailable
from slowwave_worker.settings import Settings
from slowwave_worker.storage.connections import qdrant_client, redis_database
from slowwave_worker.storage.folder import disk_under
from slowwave_worker.storage.qdrant import cluster
from slowwave_worker.storage.qdrant.alias import CollectionAlias
from slowwave_worker.storage.qdrant.collection import translating_errors
from slowwave_worker.storage.redis import stamp
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.metrics import Metrics

OLDEST_QDRANT = (1, 19)
SPREAD_AGAIN = "stop Slowwave and run `slowwave compact`, which spreads it over the nodes."


def check_redis(settings: Settings) -> str:
    with redis_database(settings) as database:
        try:
            info = database.info()
        except Unavailable as error:
            raise Misconfigured(
                f"{error}: {error.__cause__} Start it, or mend REDIS_URL."
            ) from None
        stamp.read(database)
        fsync, warning = _fsync_policy(database), database.memory().warning
    faults = {
        "a restart loses queued turns: set `appendonly yes`": not info.get("aof_enabled"),
        "a power cut loses the last turns: set `appendfsync always`": fsync not in ("always", None),
        "it may evict turns: set `maxmemory-policy noeviction`": info.get("maxmemory_policy")
        != "noeviction",
        "Cluster is not supported: use a single primary": info.get("cluster_enabled"),
        warning or "": warning,
    }
    if found := [fault for fault, present in faults.items() if present]:
        raise Misconfigured("; ".join(found))
    return f"{info['redis_version']}, append-only, fsync {fsync or 'not readable'}, no eviction"


def _fsync_policy(database: Database) -> str | None:
    try:
        policy: str | None = database.read("CONFIG GET", "appendfsync").get("appendfsync")
    except Unavailable:  # managed services hide their configuration
        return None
    return policy


def check_qdrant(settings: Settings) -> str:
    with qdrant_client(settings) as client:
        try:
            version = translating_errors(client.info).version
        except Unavailable as error:
            raise Misconfigured(
                f"{error}. Start it, or mend QDRANT_URL and QDRANT_API_KEY."
            ) from None
        if tuple(int(number) for number in version.split(".")[:2]) < OLDEST_QDRANT:
            raise Misconfigured(f"{version} has no per-user IDF: upgrade to 1.19 or later")
        alias = CollectionAlias(client, settings.collection)
        layout, peers = alias.read(), len(translating_errors(cluster.peers_of, client))
        if not (layout and peers):
            return version
        if not layout.shards:
            raise Misconfigured(f"the store was made before the cluster: {SPREAD_AGAIN}")
        if peers == 2:
            raise Misconfigured("a cluster of two stops when either node does: add a third")
        alias.collection(layout).require_every_replica()
        replicas = min(
            translating_errors(cluster.fewest_active_replicas, client, name)
            for name in (settings.collection, alias.collection(layout).name)
        )
    if replicas < min(peers, cluster.REPLICAS):
        raise Misconfigured(
            f"a shard has {replicas} of {cluster.REPLICAS} replicas active. Unless one is "
            f"catching up, {SPREAD_AGAIN}"
        )
    return f"{version}, {peers} nodes, {layout.shards} shards, {replicas} replicas of each"


def check_disk(data: Path) -> str:
    room = disk_under(next(path for path in (data, *data.parents) if path.exists())).room()
    if room.warning:
        raise Misconfigured(f"{room.warning}. Make room, and they go on by themselves.")
    return str(room)


def stored_stamp(settings: Settings) -> stamp.Stamp | None:
    """None if Redis cannot say."""
    try:
        with redis_database(settings) as database:
            return stamp.read(database)
    except Unavailable, Misconfigured:
        return None


def stored_counters(settings: Settings) -> dict[str, dict[str, float]]:
    """Empty if Redis cannot say."""
    try:
        with redis_database(settings) as database:
            return Metrics(database).read()
    except Unavailable, Misconfigured:
        return {}
