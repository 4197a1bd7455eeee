"""How records are spread over a Qdrant cluster, and how it is written to."""

from collections import Counter
from collections.abc import Sequence
from zlib import crc32

from qdrant_client import QdrantClient, models

REPLICAS = 2
# Qdrant writes to every active replica whatever this is, and answers only once consensus has
# marked those that failed as dead, to be recovered from the others. With 2, a write that reached
# one replica would be refused, and nothing would ever bring the other up to date.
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


def create_shards(client: QdrantClient, name: str, shards: int) -> None:
    """Those that the collection lacks."""
    peers = peers_of(client)
    present = {each.key for each in client.list_shard_keys(name).shard_keys or ()}
    for shard in sorted(set(range(shards)) - present):
        holders = placement(shard, peers)
        client.create_shard_key(
            name, shard, 1, len(holders), placement=holders, timeout=CONSENSUS_TIMEOUT_S
        )


def _replicas(info: models.CollectionClusterInfo) -> list[tuple[int, int, bool]]:
    """Each one's shard, its peer, and whether it is active."""
    held = [(r.shard_id, info.peer_id, r.state) for r in info.local_shards]
    held += [(r.shard_id, r.peer_id, r.state) for r in info.remote_shards]
    return [(shard, peer, state == models.ReplicaState.ACTIVE) for shard, peer, state in held]


def fewest_active_replicas(client: QdrantClient, name: str) -> int:
    replicas = _replicas(client.collection_cluster_info(name))
    active = Counter(shard for shard, _, is_active in replicas if is_active)
    return min(active[shard] for shard, _, _ in replicas)


def add_replicas(client: QdrantClient, name: str) -> None:
    """Have each shard that lies on one peer alone copied to another."""
    peers, replicas = peers_of(client), _replicas(client.collection_cluster_info(name))
    copies = Counter(shard for shard, _, _ in replicas)
    for shard, holder, _ in replicas:
        if copies[shard] == 1:
            for other in placement(peers.index(holder), peers)[1:]:
                copy = models.ReplicateShard(shard_id=shard, from_peer_id=holder, to_peer_id=other)
                operation = models.ReplicateShardOperation(replicate_shard=copy)
                client.cluster_collection_update(name, operation, CONSENSUS_TIMEOUT_S)
