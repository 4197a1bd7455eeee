"""Separate processes on a Qdrant server: round trips, callers side by side, and a large store."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from uuid import uuid4

import typer
from qdrant_client import QdrantClient

from bench import chats, datasets
from bench.filler import NO_BEAT, crowd, fill
from bench.harness import Api, percentile, row, timed
from bench.relay import Relay, relayed
from slowwave_worker.bootstrap import connect
from slowwave_worker.storage.redis.private import PrivateRedis, free_port
from tests.support.processes import SLOWWAVE, Process, eventually, settings_in
from tests.support.scaled import ADMIN_KEY

ADDED_S = 0.002
CALLERS = (16, 32)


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
    rate = (len(requests) - late) / (time.perf_counter() - start)
    name = f"{callers} callers, {len(apis)} API processes"
    row(name, f"{rate:.1f} whole replies a second", f"{late} of {len(requests)} partial")


def at_size(api: Api, history: datasets.History) -> None:
    """Once the crowd has been written beside the user."""
    for name, user in (("the same user", history.user), ("a user with 20,000", "large")):
        requests = chats.questions([replace(history, user=user)])
        row(f"default recall at size, {name}, p50 ms", p50(api, requests))
    start, swept = time.perf_counter(), api.client.sweep()
    row(f"sweep of {swept.to_episodic} due records, s", time.perf_counter() - start)
    row("list users, ms", timed(api.client.users))


def main(locomo: Path, qdrant_url: str, records: int = 500_000) -> None:
    """Makes a collection of its own on the server, and drops it afterwards."""
    histories, collection = datasets.locomo(locomo), f"bench-{uuid4().hex}"
    history = histories[-1]
    requests = chats.questions([history])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis_url = stack.enter_context(PrivateRedis(folder)).url
        client = QdrantClient(qdrant_url, check_compatibility=False, timeout=120)
        stack.callback(_drop, client, collection)

        def environment(qdrant: str = qdrant_url, redis: str = redis_url) -> dict[str, str]:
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
        with deployed(folder, environment(), webs=2) as apis:
            row("default recall, p50 ms", p50(apis[0], requests))
            throughput(apis[:1], requests, 1)
            for callers in CALLERS:
                throughput(apis[:1], requests * 4, callers)
                throughput(apis, requests * 4, callers)
        if records:
            with connect(settings_in(environment())) as services:
                fill(services, histories, crowd(records))
            eventually(lambda: time.sleep(1) or _is_optimised(client, collection), 3600)
            with deployed(folder, environment() | NO_BEAT) as [api]:
                at_size(api, history)


def _collections(client: QdrantClient, prefix: str) -> list[str]:
    return [c.name for c in client.get_collections().collections if c.name.startswith(prefix)]


def _is_optimised(client: QdrantClient, prefix: str) -> bool:
    return all(client.get_collection(n).status == "green" for n in _collections(client, prefix))


def _drop(client: QdrantClient, prefix: str) -> None:
    for name in _collections(client, prefix):
        client.delete_collection(name)


if __name__ == "__main__":
    typer.run(main)
