"""Writing to a cluster so that whichever replica survives has the write.

A node that fails to reach a replica leaves it out of later writes at once, and acknowledges them,
before consensus has marked that replica dead. If consensus never does, the replica stays active
without them, and may be copied over the one that has them. So an acknowledgement is checked.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qdrant_client import QdrantClient, models

from slowwave_worker.storage.qdrant import cluster

# What Qdrant makes of two replicas' counts at these levels of read consistency.
FEWEST, MOST = models.ReadConsistencyType.ALL, models.ReadConsistencyType.MAJORITY


class Write(NamedTuple):
    operation: Any
    shard_keys: Sequence[int | None]  # None alone, for a collection that has none
    touched: models.Filter
    only_changes: bool = False  # it cannot mend a point that only one replica has


def is_confirmed_once_sent(client: QdrantClient, name: str, write: Write) -> bool:
    """Send it, and say whether every replica that consensus holds to be active now has it."""
    before = cluster.replicas_of(client, name)
    client.batch_update_points(name, [write.operation], ordering=cluster.ORDERING)
    return all(
        _replicas_agree(client, name, key, write)
        if all(replica.is_active for replica in before if replica.shard_key == key)
        else _active(before, key) == _active(cluster.replicas_of(client, name), key)
        for key in write.shard_keys
    )


def _active(replicas: list[cluster.Replica], key: int | None) -> set[cluster.Replica]:
    """While one alone is active, it takes every write, and the other is recovered from it."""
    return {replica for replica in replicas if replica.shard_key == key and replica.is_active}


def _replicas_agree(client: QdrantClient, name: str, key: int | None, write: Write) -> bool:
    """A read of all replicas returns only the points that are the same in each."""
    counting = FEWEST if write.only_changes else MOST
    request = models.CountRequest(filter=write.touched, shard_key=key, exact=True)
    answer: Any = client.http.points_api.count_points(name, counting, count_request=request)
    count: int = answer.result.count
    if not count:
        return True
    alike, _ = client.scroll(name, write.touched, count, consistency=FEWEST, shard_key_selector=key)
    return len(alike) == count
