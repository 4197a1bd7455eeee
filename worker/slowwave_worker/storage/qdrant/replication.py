"""Writing to a cluster so that whichever replica survives has the write.

A node that fails to reach a replica leaves it out of later writes at once, and acknowledges them,
before consensus has marked that replica dead. If consensus never does, the replica stays active
without them, and may be copied over the one that has them. So an acknowledgement is checked.

A read of several replicas gives only the points that are alike in each, or the least of their
counts. `majority` gives the greater of two counts.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from qdrant_client import QdrantClient, models

from slowwave_worker.storage.qdrant import cluster
from slowwave_worker.storage.qdrant.filters import all_of, having_ids

ShardKeys = Sequence[int | None]  # None alone, for a collection that has none
Effect = Literal["stores", "changes", "deletes"]  # a change adds no point that is missing
ALL, MAJORITY = models.ReadConsistencyType.ALL, models.ReadConsistencyType.MAJORITY


class Write(NamedTuple):
    operation: Any
    effect: Effect
    shard_keys: ShardKeys
    touched: models.Filter
    points: int = 0  # how many it stores or changes


def is_confirmed_once_sent(client: QdrantClient, name: str, write: Write) -> bool:
    """Send it, and say whether every replica that consensus holds to be active now has it."""
    before = cluster.replicas_of(client, name)
    client.batch_update_points(name, [write.operation], ordering=cluster.ORDERING)

    def is_confirmed(key: int | None) -> bool:
        active = _active(before, key)
        if len(active) == 1:  # it takes every write, and the other is recovered from it
            return active == _active(cluster.replicas_of(client, name), key)
        is_whole = len(active) == sum(replica.shard_key == key for replica in before)
        highest = MAJORITY if is_whole else len(active)
        return _is_on_each(client, name, key, write, len(active), highest)

    return all(map(is_confirmed, write.shard_keys))


def _active(replicas: list[cluster.Replica], key: int | None) -> set[cluster.Replica]:
    return {replica for replica in replicas if replica.shard_key == key and replica.is_active}


def _is_on_each(
    client: QdrantClient, name: str, key: int | None, write: Write, active: int, highest: Any
) -> bool:
    if write.effect == "deletes":
        return not _count(client, name, key, write.touched, highest)
    alike, _ = client.scroll(
        name, write.touched, write.points, consistency=active, shard_key_selector=key
    )
    if len(alike) == write.points:
        return True
    may_lack_some = write.effect == "changes"
    return may_lack_some and len(alike) == _count(client, name, key, write.touched, active)


def _count(client: QdrantClient, name: str, key: Any, chosen: Any, consistency: Any) -> int:
    request = models.CountRequest(filter=chosen, shard_key=key, exact=True)
    answer: Any = client.http.points_api.count_points(name, consistency, count_request=request)
    return int(answer.result.count)


def known_alike(client: QdrantClient, name: str, keys: ShardKeys, ids: Sequence[str]) -> set[str]:
    """Those that are the same in every replica: none, while one cannot be asked."""
    replicas = cluster.replicas_of(client, name)
    if not all(replica.is_active for replica in replicas if replica.shard_key in keys):
        return set()
    selector: Any = keys
    found = client.retrieve(name, ids, consistency=ALL, shard_key_selector=selector)
    return {str(point.id) for point in found}


def ask_every_replica(client: QdrantClient, name: str) -> None:
    """Raises unless each answers. Qdrant takes one for active until a write to it has failed."""
    _count(client, name, None, all_of(having_ids([0])), ALL)
