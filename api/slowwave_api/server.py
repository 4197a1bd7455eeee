"""Putting processes together: everything in one, or one role of the Procfile."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import structlog
import uvicorn
from redis import RedisError

from slowwave_api.http.app import create_app
from slowwave_worker.embedded import open_folder
from slowwave_worker.errors import Misconfigured, Unavailable
from slowwave_worker.jobs import tasks
from slowwave_worker.manage import rebuilding
from slowwave_worker.parts import Clock, Parts
from slowwave_worker.settings import Settings
from slowwave_worker.storage.ledger import NEEDS_COMPACTION
from slowwave_worker.storage.redis.private import write_private
from slowwave_worker.wiring import wall_clock

log = structlog.get_logger()


@dataclass(frozen=True)
class Server:
    url: str
    parts: Parts
    threads: list[threading.Thread]

    @property
    def admin_key(self) -> str:
        key = self.parts.settings.admin_key
        return key.get_secret_value() if key else ""


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Misconfigured(
            f"cannot listen on {host}:{port} ({error.strerror}): try another --port"
        ) from None


def announce(parts: Parts) -> None:
    """Refuse a store that this process must not use. One that is merely down can wait."""
    try:
        parts.store.ping()
        parts.encoder.scale  # noqa: B018  (measured now, not in the first recall)
    except (Unavailable, RedisError) as error:
        log.warning("starting_without_a_store", error=type(error).__name__)
    log.info("started", distiller=parts.distiller.name, embedder=parts.encoder.embedder.name)


@contextmanager
def web(parts: Parts, listener: socket.socket) -> Iterator[threading.Thread]:
    """The HTTP API, serving for as long as this is entered."""
    config = uvicorn.Config(
        create_app(parts),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    http = uvicorn.Server(config)
    with tasks.in_thread(
        lambda: http.run([listener]), lambda: setattr(http, "should_exit", True)
    ) as thread:
        while thread.is_alive() and not http.started:
            time.sleep(0.005)
        yield thread


@contextmanager
def embedded(
    data: Path,
    settings: Settings,
    host: str = "127.0.0.1",
    port: int = 0,
    clock: Clock = wall_clock,
) -> Iterator[Server]:
    """Redis, Qdrant Edge, a worker, beat and the API, on one data folder."""
    with open_folder(data, settings, clock) as (parts, bell), listen(host, port) as listener:
        if parts.meters.notice(NEEDS_COMPACTION):
            log.info("compacting", reason="something was erased")
            rebuilding.compact(parts, lambda *_: None)
        announce(parts)
        url = address(listener)
        write_private(data / "api.url", url + "\n")
        with (
            tasks.worker(bell, parts) as worker,
            tasks.beat(bell) as beat,
            web(parts, listener) as api,
        ):
            yield Server(url, parts, [worker, beat, api])


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
