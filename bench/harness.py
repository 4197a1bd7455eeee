"""What the benchmarks share: a server to drive, and a way to time it."""

import http.client
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from bench.datasets import History
from slowwave import Client
from tests.support.processes import Served


class Api:
    """Plain HTTP on one connection, so that a timing holds little but the server's work."""

    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url, key
        self.client = Client(url, key, timeout_s=120, retries=100)
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=3700)

    def post(self, path: str, **body: Any) -> Any:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        self._connection.request(
            "POST", f"/v1/{path}", json.dumps(body, default=str).encode(), headers
        )
        reply = self._connection.getresponse()
        answer = json.loads(reply.read())
        if reply.status >= 400:
            raise RuntimeError(answer)
        return answer

    def settle(self) -> None:
        flushed = self.client.flush(timeout_s=3600)
        if not flushed.done or flushed.parked:
            raise RuntimeError(flushed)
        self.client.sweep()
        self._connection.close()

    def load(self, histories: Iterable[History]) -> None:
        """Publish the histories that the server does not have yet."""
        for history in histories:
            if not self.client.memories(history.user, limit=1).memories:
                for session, turns in history.sessions.items():
                    self.client.publish(history.user, session, turns)
        self.settle()


@contextmanager
def own_server(data: Path | None = None, **environment: str) -> Iterator[tuple[Api, Served]]:
    """`slowwave serve`, at default settings, on `data` or on a folder that is thrown away."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Served(data or Path(scratch) / "data", environment) as served,
    ):
        yield Api(served.url, served.key), served


@contextmanager
def server(data: Path | None = None) -> Iterator[Api]:
    """The server at SLOWWAVE_URL, or else one of the benchmark's own."""
    if url := os.environ.get("SLOWWAVE_URL"):
        yield Api(url, os.environ["SLOWWAVE_API_KEY"])
    else:
        with own_server(data) as (api, _):
            yield api


def timed(action: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    """Milliseconds."""
    start = time.perf_counter()
    action(*args, **kwargs)
    return (time.perf_counter() - start) * 1000


def percentile(values: Iterable[float], rank: int = 50) -> float:
    return float(np.percentile(list(values), rank))


def row(*cells: object) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)
