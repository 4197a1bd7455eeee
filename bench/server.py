"""Separate processes on a Qdrant server: round trips, what they cost, and callers side by side."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from uuid import uuid4

import typer
from qdrant_client import QdrantClient

from bench import chats, datasets
from bench.harness import Api, percentile, row, timed
from bench.relay import Relay, relayed
from slowwave_worker.storage.redis.private import PrivateRedis, free_port
from tests.support.processes import SLOWWAVE, Process
from tests.support.scaled import ADMIN_KEY

ADDED_S = 0.002
CALLERS = 32


@contextmanager
def deployed(folder: Path, environment: dict[str, str], webs: int = 1) -> Iterator[list[Api]]:
    """A worker, beat and some API processes."""
    ports = [free_port() for _ in range(webs)]
    roles = [["worker"], ["beat"], *(["web", "--port", str(port)] for port in ports)]
    urls = [f"http://127.0.0.1:{port}" for port in ports]
    with ExitStack() as stack:
        for role in roles:
            process = stack.enter_context(Process([SLOWWAVE, *role], environment, folder / "log"))
        for url in urls:
            process.wait_for(f"{url}/readyz")
        yield [Api(url, ADMIN_KEY) for url in urls]


def p50(api: Api, requests: list[chats.Request]) -> float:
    return percentile(timed(api.post, "recall", **request) for request in requests)


def count_round_trips(api: Api, history: datasets.History, qdrant: Relay, redis: Relay) -> None:
    def per_turn(name: str, sessions: list[tuple[str, list[dict[str, object]]]], size: int) -> None:
        qdrant.round_trips = redis.round_trips = 0
        for session, turns in sessions:
            for start in range(0, len(turns), size):
                api.client.publish(history.user, session, turns[start : start + size])
                time.sleep(0.15)  # so that each is indexed by itself
        api.client.flush(timeout_s=600)
        count = sum(len(turns) for _, turns in sessions)
        row(name, "Qdrant", qdrant.round_trips / count, "Redis", redis.round_trips / count)

    sessions = list(history.sessions.items())
    per_turn("round trips for each turn, a session at a time", sessions[:-5], 1000)
    per_turn("round trips for each turn, two turns at a time", sessions[-5:], 2)
    trips = Counter[int]()
    for request in chats.questions([history]):
        before = qdrant.round_trips
        api.post("recall", **request, reinforce=False)
        trips[qdrant.round_trips - before] += 1
    row("default recalls, by their round trips to Qdrant", dict(sorted(trips.items())))


def throughput(apis: list[Api], requests: list[chats.Request], callers: int) -> None:
    def call(api: Api, first: int) -> int:
        own = Api(api.url, api.key)
        return sum(own.post("recall", **request)["partial"] for request in requests[first::callers])

    start = time.perf_counter()
    with ThreadPoolExecutor(callers) as pool:
        late = sum(pool.map(call, cycle(apis), range(callers)))
    rate = len(requests) / (time.perf_counter() - start)
    row(f"{callers} callers, {len(apis)} API processes", f"{rate:.1f} a second", f"{late} partial")


def main(locomo: Path, qdrant_url: str) -> None:
    """Makes a collection of its own on the server, and drops it afterwards."""
    history, collection = datasets.locomo(locomo)[-1], f"bench-{uuid4().hex}"
    requests = chats.questions([history])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis_url = stack.enter_context(PrivateRedis(folder)).url
        stack.callback(_drop, QdrantClient(qdrant_url, check_compatibility=False), collection)

        def environment(qdrant: str, redis: str) -> dict[str, str]:
            own = {"SLOWWAVE_COLLECTION": collection, "SLOWWAVE_ADMIN_KEY": ADMIN_KEY}
            return own | {"QDRANT_URL": qdrant, "REDIS_URL": redis}

        with (
            relayed(qdrant_url) as qdrant,
            relayed(redis_url) as redis,
            deployed(folder, environment(qdrant.url, redis.url)) as [api],
        ):
            count_round_trips(api, history, qdrant, redis)
            row("default recall through the relay, p50 ms", p50(api, requests))
            qdrant.delay_s = redis.delay_s = ADDED_S
            row("the same with 2 ms added to each round trip", p50(api, requests))
        with deployed(folder, environment(qdrant_url, redis_url), webs=2) as apis:
            row("default recall, p50 ms", p50(apis[0], requests))
            throughput(apis[:1], requests, 1)
            throughput(apis[:1], requests * 2, CALLERS)
            throughput(apis, requests * 2, CALLERS)


def _drop(client: QdrantClient, prefix: str) -> None:
    for collection in client.get_collections().collections:
        if collection.name.startswith(prefix):
            client.delete_collection(collection.name)


if __name__ == "__main__":
    typer.run(main)
