"""Recall, the sweep, start-up and memory in an embedded store of 500,000 records."""

import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import typer

from bench import datasets
from bench.filler import NO_BEAT, crowd, fill
from bench.harness import Api, own_server, percentile, row, timed
from bench.recall import TURNS, ask
from slowwave_worker.bootstrap import open_embedded
from slowwave_worker.settings import Settings


def p50(api: Api, history: datasets.History, user: str) -> float:
    asked = [datasets.History(user, "", history.sessions, history.questions)] * 3
    return percentile(answer.ms for answer in ask(api, asked, mode="execution", **TURNS))


def main(locomo: Path, records: int = 500_000) -> None:
    histories = datasets.locomo(locomo)
    history = histories[-1]
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        with own_server(data) as (api, served):
            api.load([history])
            row("recall in a small store, p50 ms", p50(api, history, history.user))
            served.stop()
            row("warm start, small store, s", timed(served.start) / 1000)
        with open_embedded(data, Settings()) as services:
            fill(services, histories, crowd(records))
        start = time.perf_counter()
        with own_server(data, **NO_BEAT) as (api, served), ThreadPoolExecutor() as pool:
            row("warm start, large store, s", time.perf_counter() - start)
            row("recall in the large store, p50 ms", p50(api, history, history.user))
            row("recall for a user with 20,000 records, p50 ms", p50(api, history, "large"))
            start, during = time.perf_counter(), []
            sweep = pool.submit(api.client.sweep)
            while not sweep.done():
                during.append(
                    timed(api.post, "recall", user_id=history.user, query=history.questions[0].text)
                )
                time.sleep(0.02)
            row(
                f"sweep of {sweep.result().to_episodic} due records, s", time.perf_counter() - start
            )
            row("recall during the sweep, p95 ms", percentile(during, 95))
            row("list a user's memories, ms", timed(api.client.memories, history.user))
            row("list users, ms", timed(api.client.users))
            heap = re.search(
                r"RssAnon:\s+(\d+)", Path(f"/proc/{served.popen.pid}/status").read_text()
            )
            row("heap, MB", int(heap[1]) // 1024)


if __name__ == "__main__":
    typer.run(main)
