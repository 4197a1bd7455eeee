"""Writes to a shard's two replicas. They are real; what the cluster does with them is scripted."""

from types import SimpleNamespace
from uuid import uuid4

import pytest
from qdrant_client import models
from qdrant_client.http.exceptions import ResponseHandlingException

from slowwave_worker.domain.owner import Owner
from slowwave_worker.errors import Unavailable
from slowwave_worker.storage.qdrant import collection
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.edge import EdgeClient
from slowwave_worker.storage.qdrant.filters import all_of, between, having_ids
from slowwave_worker.storage.qdrant.points import partition_name, without_vectors

PARTITION = partition_name(Owner("default", "ada").key, "distilled")
ID, BOTH = str(uuid4()), {1, 2}
NO_ANSWER = ResponseHandlingException(TimeoutError())


class Cluster:
    """Each send takes a step: which peers get it, then which are active, then any error."""

    def __init__(self, edge):
        self.replicas = {peer: Collection(edge, f"peer-{peer}") for peer in BOTH}
        for replica in self.replicas.values():
            replica.create(1, indexes={})
        self._edge, self.active, self.steps, self.sent = edge, BOTH, [], 0
        self.http = SimpleNamespace(points_api=self)
        self.collection = Collection(self, "any", shards=1)

    def fences(self):
        found = (replica.retrieve([ID], True) for replica in self.replicas.values())
        return [points[0].payload["fence"] if points else None for points in found]

    def batch_update_points(self, name, operations, ordering):
        assert ordering == "medium"
        reached, self.active, *errors = self.steps.pop(0) if self.steps else [self.active] * 2
        self.sent += 1
        for peer in reached:
            self._edge.batch_update_points(f"peer-{peer}", operations)
        for error in errors:
            raise error

    def collection_cluster_info(self, name):
        def replica(peer):
            state = "Active" if peer in self.active else "Dead"
            return models.RemoteShardInfo(shard_id=7, shard_key=0, peer_id=peer, state=state)

        return SimpleNamespace(peer_id=3, local_shards=[], remote_shards=[*map(replica, BOTH)])

    def _read(self, chosen):
        if self.active != BOTH:
            raise NO_ANSWER
        return [[(p.id, p.payload) for p in r.scroll(chosen, True)] for r in self.replicas.values()]

    def count_points(self, name, consistency, count_request):
        resolve = {"all": min, "majority": max}[consistency]
        count = resolve(map(len, self._read(count_request.filter)))
        return SimpleNamespace(result=models.CountResult(count=count))

    def scroll(self, name, chosen, limit, consistency, shard_key_selector):
        assert (consistency, shard_key_selector) == ("all", 0)
        first, second = self._read(chosen)
        return [point for point in first[:limit] if point in second[:limit]], None


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "RESEND_EVERY_S", 0)
    monkeypatch.setattr(collection, "RESEND_FOR_S", 5)
    edge = EdgeClient(tmp_path)
    yield Cluster(edge)
    edge.close()


def unless_overtaken(fence):
    return models.Filter(must_not=[between("fence", low=fence + 1)])


def put(store, fence):
    point = without_vectors(ID, {"partition": PARTITION, "fence": fence})
    store.put([point], unless_overtaken(fence))


def change(store, fence):
    store.update({ID: {"fence": fence}}, unless_overtaken(fence))


def delete(store, fence):
    store.delete(all_of(having_ids([ID]), unless_overtaken(fence)))


@pytest.mark.parametrize(
    ("stored", "write", "left"),
    [(None, put, 2), (1, put, 2), (1, change, 2), (1, delete, None)],
    ids=["insert", "overwrite", "change", "delete"],
)
@pytest.mark.parametrize(
    "step",
    [({1}, BOTH), ({1}, BOTH, NO_ANSWER), ({1}, {2})],
    ids=["acknowledged", "timed out", "its holder is given up"],
)
def test_a_write_that_an_active_replica_missed_is_sent_again(cluster, stored, write, left, step):
    if stored:
        put(cluster.collection, stored)
    cluster.steps = [step]
    write(cluster.collection, 2)
    assert cluster.fences() == [left, left]


def test_a_write_is_sent_again_if_another_replica_took_over_meanwhile(cluster):
    cluster.active, cluster.steps = {1}, [({1}, {2})]
    put(cluster.collection, 1)
    assert cluster.fences() == [1, 1]


@pytest.mark.parametrize(("active", "left"), [(BOTH, [1, 1]), ({2}, [None, 1])])
def test_a_write_that_every_active_replica_has_is_sent_once(cluster, active, left):
    cluster.active = active
    put(cluster.collection, 1)
    assert (cluster.sent, cluster.fences()) == (1, left)


@pytest.mark.parametrize("write", [put, change, delete])
def test_a_write_that_both_replicas_refuse_is_not_sent_again(cluster, write):
    put(cluster.collection, 9)
    write(cluster.collection, 2)
    assert (cluster.sent, cluster.fences()) == (2, [9, 9])


def test_a_change_does_not_wait_for_a_point_that_one_replica_never_had(cluster):
    put(cluster.replicas[1], 1)
    change(cluster.collection, 2)
    assert (cluster.sent, cluster.fences()) == (1, [2, None])


@pytest.mark.parametrize("step", [({1}, BOTH), (set(), BOTH, NO_ANSWER)])
def test_a_write_that_is_never_confirmed_fails(cluster, monkeypatch, step):
    monkeypatch.setattr(collection, "RESEND_FOR_S", -1)
    cluster.steps = [step]
    with pytest.raises(Unavailable):
        put(cluster.collection, 1)
