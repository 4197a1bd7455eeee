"""How records are spread over a Qdrant cluster, and how it is written to."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

from qdrant_client import QdrantClient, models

REPLICAS = 2
# Qdrant writes to every active replica whatever this is. With 2, a write that reached one replica
# would be refused, and nothing would bring the other up to date. Nor is it a guarantee: replicas
# that a node has given up on are not counted. See `replication`.
WRITE_CONSISTENCY = 1
# Each replica checks fences by itself, so all must see writes in one order. `strong` would stop
# writing while the leader is down.
ORDERING = models.WriteOrdering.MEDIUM
CONSENSUS_TIMEOUT_S = 60


def shard_of(owner_key: str, shards: int) -> int:
    """An owner's records lie in one shard, since Qdrant works out IDF within each."""
    return crc32(owner_key.encode()) % shards


def placement(shard: int, peers: Sequence[int]) -> list[int]:
    """The peers that hold a shard. Qdrant would draw them anew for each, and so unevenly."""
    return [peers[(shard + replica) % len(peers)] for replica in range(min(REPLICAS, len(peers)))]


def peers_of(client: QdrantClient) -> list[int]:
    """Empty if the server is not a cluster."""
    status = client.cluster_status()
    return sorted(map(int, status.peers)) if isinstance(status, models.ClusterStatusOneOf1) else []


def catch_up(client: QdrantClient) -> None:
    """Wait until the node knows all that consensus does, by putting an empty change through it."""
    client.update_collection_aliases([], timeout=CONSENSUS_TIMEOUT_S)


def create_shards(client: QdrantClient, name: str, shards: int) -> None:
    """Those that the collection lacks."""
    peers = peers_of(client)
    present = {each.key for each in client.list_shard_keys(name).shard_keys or ()}
    for shard in sorted(set(range(shards)) - present):
        holders = placement(shard, peers)
        client.create_shard_key(
            name, shard, 1, len(holders), placement=holders, timeout=CONSENSUS_TIMEOUT_S
        )


class Replica(NamedTuple):
    shard: int
    shard_key: models.ShardKey | None
    peer: int
    is_active: bool


def replicas_of(client: QdrantClient, name: str) -> list[Replica]:
    """As consensus has them."""
    info = client.collection_cluster_info(name)
    held: list[tuple[Any, int]] = [(each, info.peer_id) for each in info.local_shards]
    held += [(each, each.peer_id) for each in info.remote_shards]
    return [
        Replica(each.shard_id, each.shard_key, peer, each.state == models.ReplicaState.ACTIVE)
        for each, peer in held
    ]


def fewest_active_replicas(client: QdrantClient, name: str) -> int:
    replicas = replicas_of(client, name)
    active = Counter(replica.shard for replica in replicas if replica.is_active)
    return min(active[replica.shard] for replica in replicas)


def add_replicas(client: QdrantClient, name: str) -> None:
    """Have each shard that lies on one peer alone copied to another."""
    peers, replicas = peers_of(client), replicas_of(client, name)
    copies = Counter(replica.shard for replica in replicas)
    for shard, _, holder, _ in replicas:
        if copies[shard] == 1:
            for other in placement(peers.index(holder), peers)[1:]:
                copy = models.ReplicateShard(shard_id=shard, from_peer_id=holder, to_peer_id=other)
                operation = models.ReplicateShardOperation(replicate_shard=copy)
                client.cluster_collection_update(name, operation, CONSENSUS_TIMEOUT_S)
