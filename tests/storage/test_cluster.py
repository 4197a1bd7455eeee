"""The rules for a Qdrant cluster, with its nodes scripted. The drill tries them on real ones."""

from collections import Counter
from unittest import mock

import pytest
from httpx import Request, Response
from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException

from slowwave_worker.domain.owner import Owner
from slowwave_worker.storage.qdrant import cluster
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.nodes import CATCHING_UP_S, TRUSTED_FOR_S, Nodes
from slowwave_worker.storage.qdrant.points import partition_name, without_vectors

OWNERS = [Owner("default", f"user-{n}").key for n in range(900)]
NO_ANSWER = ResponseHandlingException(TimeoutError())


@pytest.mark.parametrize("nodes", [2, 3, 4, 7])
def test_each_shard_lies_on_two_nodes_and_each_node_holds_two(nodes):
    peers = list(range(100, 100 + nodes))
    holders = [set(cluster.placement(shard, peers)) for shard in range(nodes)]
    assert all(len(each) == 2 for each in holders)
    assert Counter(peer for each in holders for peer in each) == dict.fromkeys(peers, 2)


def test_a_cluster_of_one_holds_one_replica():
    assert cluster.placement(0, [7]) == [7]


def test_owners_spread_evenly_and_keep_their_shards_from_one_release_to_the_next():
    assert min(Counter(cluster.shard_of(key, 3) for key in OWNERS).values()) > 250
    assert [cluster.shard_of(key, 3) for key in OWNERS[:8]] == [1, 2, 1, 1, 1, 0, 2, 2]


def point_of(owner_key):
    return without_vectors(owner_key, {"partition": partition_name(owner_key, "distilled")})


def test_points_go_to_their_owners_shards_through_one_leader():
    client = mock.MagicMock(QdrantClient)
    client.scroll.side_effect = lambda _, __, limit, **___: ([None] * limit, None)
    Collection(client, "any", shards=3).put(map(point_of, OWNERS[:20]))
    calls = client.batch_update_points.call_args_list
    upserts = [call.args[1][0].upsert for call in calls]
    assert {point.id: upsert.shard_key for upsert in upserts for point in upsert.points} == {
        key: cluster.shard_of(key, 3) for key in OWNERS[:20]
    }
    assert [call.kwargs["ordering"] for call in calls] == ["medium"] * 3


def test_an_owners_reads_ask_only_that_owners_shard():
    client, shard = mock.MagicMock(QdrantClient), [cluster.shard_of(OWNERS[0], 3)]
    own = Collection(client, "any", shards=3).of(OWNERS[:1])
    own.query([models.QueryRequest()])
    own.retrieve([1], True)
    batch = client.http.search_api.query_batch_points.call_args.kwargs["query_request_batch"]
    assert batch.searches[0].shard_key == shard
    assert client.retrieve.call_args.kwargs["shard_key_selector"] == shard


class Scripted:
    """Nodes by their ports. Each is "up", "down", "catching up", "alone" or "slow"."""

    def __init__(self, *states, cluster_is="enabled"):
        self.states, self.cluster_is = dict(enumerate(states, 1)), cluster_is
        self.now, self.asked = 0, []
        urls = [f"http://localhost:{port}/qdrant" for port in self.states]
        self._nodes = Nodes(urls, lambda: self.now)

    def _send(self, request):
        state, path = self.states[request.url.port], request.url.path.removeprefix("/qdrant/")
        self.asked.append(path)
        assert request.headers["api-key"] == "key"
        assert request.headers["host"] == f"localhost:{request.url.port}"
        if state == "down" or (state == "slow" and path == "points"):
            raise NO_ANSWER
        if path == "cluster":
            consensus = {"raft_info": {"leader": 0 if state == "alone" else 7}}
            status = {"status": self.cluster_is} | (
                consensus if self.cluster_is == "enabled" else {}
            )
            return Response(200, json={"result": status})
        if path == "readyz":
            return Response(503 if state == "catching up" else 200)
        assert (request.content, request.url.query) == (b"body", b"wait=true")
        return Response(200, json=request.url.port)

    def answering(self):
        url = "http://localhost:1/qdrant/points?wait=true"
        request = Request("POST", url, headers={"api-key": "key"}, content=b"body")
        return self._nodes(request, self._send).json()


def test_requests_move_to_a_node_that_answers_and_stay_there():
    nodes = Scripted("up", "down", "up")
    assert nodes.answering() == 1
    nodes.states[1] = "down"
    assert nodes.answering() == 3
    nodes.states |= {1: "up", 2: "up"}
    assert nodes.answering() == 3


@pytest.mark.parametrize("state", ["catching up", "alone"])
@pytest.mark.parametrize("seen_down", [True, False])
def test_a_node_that_came_back_is_not_read_until_it_has_caught_up(seen_down, state):
    nodes = Scripted("up")
    nodes.answering()
    if seen_down:
        nodes.states[1] = "down"
        with pytest.raises(ResponseHandlingException):
            nodes.answering()
    else:
        nodes.now += TRUSTED_FOR_S
    nodes.states[1] = state
    with pytest.raises(ResponseHandlingException):
        nodes.answering()
    nodes.states[1] = "up"
    if state == "alone":
        with pytest.raises(ResponseHandlingException):
            nodes.answering()
        nodes.now += CATCHING_UP_S
    assert nodes.answering() == 1


def test_a_slow_request_is_not_passed_round_the_cluster():
    nodes = Scripted("slow", "up")
    with pytest.raises(ResponseHandlingException):
        nodes.answering()
    assert nodes.asked.count("points") == 1


@pytest.mark.parametrize(("cluster_is", "pause_s"), [("enabled", 0.1), ("disabled", 3600)])
def test_a_busy_cluster_or_a_single_server_costs_no_further_round_trip(cluster_is, pause_s):
    nodes = Scripted("up", cluster_is=cluster_is)
    nodes.answering()
    nodes.asked.clear()
    nodes.now += pause_s
    nodes.answering()
    assert nodes.asked == ["points"]
