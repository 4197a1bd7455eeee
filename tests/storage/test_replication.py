"""Writes to a shard's two replicas. They are real; what the cluster does with them is scripted."""

from dataclasses import replace
from types import SimpleNamespace
from unittest import mock
from uuid import uuid4

import pytest
from qdrant_client import models
from qdrant_client.http.exceptions import ResponseHandlingException

from slowwave_worker.domain.owner import Owner
from slowwave_worker.errors import LeaseLost, Misconfigured, NotFound, Unavailable
from slowwave_worker.storage.qdrant import collection
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.edge import EdgeClient
from slowwave_worker.storage.qdrant.filters import all_of, having_ids, unless_overtaken
from slowwave_worker.storage.qdrant.points import partition_name, without_vectors

OWNER = Owner("default", "ada").key
PARTITION = partition_name(OWNER, "distilled")
ID, BOTH = str(uuid4()), {1, 2}
OTHERS = sorted(str(uuid4()) for _ in range(4))
NO_ANSWER = ResponseHandlingException(TimeoutError())


class Cluster:
    """Each send takes a step: which peers get it, then which are active, then any error."""

    def __init__(self, edge):
        self._edge, self.replicas, self.steps, self.sent = edge, {}, [], 0
        self.active, self.nearest, self.has_caught_up = BOTH, 1, False
        self.http = SimpleNamespace(points_api=self)
        self.collection = Collection(self, "any", shards=1)
        for peer in BOTH:
            self.add(peer)

    def add(self, peer):
        self.replicas[peer] = Collection(self._edge, f"peer-{peer}")
        self.replicas[peer].create(1, indexes={})

    def fences(self, id=ID):
        found = (replica.retrieve([id], True) for replica in self.replicas.values())
        return [points[0].payload["fence"] if points else None for points in found]

    def update_collection_aliases(self, operations, timeout):
        self.has_caught_up = True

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

        remote = [*map(replica, self.replicas)]
        return SimpleNamespace(peer_id=9, local_shards=[], remote_shards=remote)

    def _read(self, chosen, consistency):
        wanted = len(self.replicas) if consistency in ("all", "majority") else consistency or 1
        if len(self.active) < wanted:
            raise NO_ANSWER
        asked = sorted(self.active, key=lambda peer: peer != self.nearest)[:wanted]
        return [[*self.replicas[peer].scroll(chosen, True)] for peer in asked]

    def count_points(self, name, consistency, count_request):
        counts = sorted(map(len, self._read(count_request.filter, consistency)))
        count = counts[len(counts) // 2 if consistency == "majority" else 0]
        return SimpleNamespace(result=models.CountResult(count=count))

    def scroll(self, name, chosen, limit, consistency=None, **_):
        pages = [page[:limit] for page in self._read(chosen, consistency)]
        each = [[(point.id, point.payload) for point in page] for page in pages]
        return [p for p in pages[0] if all((p.id, p.payload) in page for page in each)], None

    def retrieve(self, name, ids, *_, consistency=None, **__):
        return self.scroll(name, all_of(having_ids(ids)), len(ids), consistency)[0]


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "RESEND_EVERY_S", 0)
    monkeypatch.setattr(collection, "RESEND_FOR_S", 5)
    edge = EdgeClient(tmp_path)
    yield Cluster(edge)
    edge.close()


def put(store, fence, id=ID):
    point = without_vectors(id, {"partition": PARTITION, "fence": fence})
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


def test_a_write_that_neither_replica_has_kept_is_sent_again(cluster):
    cluster.steps = [(set(), BOTH)]
    put(cluster.collection, 1)
    assert cluster.fences() == [1, 1]


def test_a_write_is_read_back_while_a_third_replica_is_being_made(cluster):
    cluster.add(3)
    cluster.steps = [({1}, BOTH)]
    put(cluster.collection, 1)
    assert cluster.fences() == [1, 1, None]


@pytest.mark.parametrize("count", [1, 4])
def test_a_change_does_not_wait_for_points_that_one_replica_never_had(cluster, count):
    for place, id in enumerate(OTHERS):
        put(cluster.collection if place > 1 else cluster.replicas[1], 1, id)
    cluster.sent = 0
    cluster.collection.update({id: {"fence": 2} for id in OTHERS[:count]}, unless_overtaken(2))
    assert (cluster.sent, cluster.fences(OTHERS[0])) == (1, [2, None])


@pytest.mark.parametrize(("nearest", "left"), [(1, [1, 3, 3, None]), (2, [1, 3, None, 3])])
def test_levelling_leaves_both_replicas_as_one_of_them_was(cluster, nearest, left):
    for id, fences in zip(OTHERS, [(1, 1), (2, 1), (1, None), (None, 1)], strict=True):
        for replica, fence in zip(cluster.replicas.values(), fences, strict=True):
            if fence:
                put(replica, fence, id)
    cluster.nearest = nearest
    cluster.collection.level(all_of(), 3, check=lambda: None)
    assert cluster.has_caught_up
    assert [cluster.fences(id) for id in OTHERS] == [[fence, fence] for fence in left]


def test_levelling_spares_what_a_later_writer_has_begun(cluster):
    put(cluster.replicas[2], 9)
    cluster.collection.level(all_of(), 3, check=lambda: None)
    assert cluster.fences() == [None, 9]


def test_levelling_writes_nothing_once_its_lease_is_lost(cluster):
    put(cluster.replicas[1], 1)
    with pytest.raises(LeaseLost):
        cluster.collection.level(all_of(), 3, check=mock.Mock(side_effect=LeaseLost))
    assert cluster.sent == 0


def test_a_replica_that_does_not_answer_is_told_of(cluster):
    cluster.collection.require_every_replica()
    cluster.active = {1}
    with pytest.raises(Misconfigured, match="Start any node that is down"):
        cluster.collection.require_every_replica()


def test_a_writer_that_did_not_finish_has_the_next_begin_on_level_replicas(
    cluster, stack, monkeypatch
):
    store = replace(stack.services.store)
    store._collection = cluster.collection
    monkeypatch.setattr(collection, "RESEND_FOR_S", -1)
    cluster.steps = [({1}, BOTH, NO_ANSWER)]
    with pytest.raises(Unavailable), store.writing(OWNER):
        put(cluster.collection, 1)
    assert cluster.fences() == [1, None]
    with store.writing(OWNER) as work:
        assert cluster.fences() == [work.lease.fence] * 2
    cluster.sent = 0
    with pytest.raises(NotFound), store.writing(OWNER) as work:
        work.require(OTHERS[0])
    with store.writing(OWNER):
        assert cluster.sent == 0


@pytest.mark.parametrize("step", [({1}, BOTH), (set(), BOTH, NO_ANSWER)])
def test_a_write_that_is_never_confirmed_fails(cluster, monkeypatch, step):
    monkeypatch.setattr(collection, "RESEND_FOR_S", -1)
    cluster.steps = [step]
    with pytest.raises(Unavailable):
        put(cluster.collection, 1)
