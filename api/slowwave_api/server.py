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

from slowwave_api.http.app import create_app
from slowwave_worker.bootstrap import Services, open_embedded, schedule, wall_clock
from slowwave_worker.domain.clock import Clock
from slowwave_worker.errors import Misconfigured, Unavailable
from slowwave_worker.jobs.beat import beat
from slowwave_worker.jobs.threads import in_thread
from slowwave_worker.jobs.worker import worker
from slowwave_worker.settings import Settings
from slowwave_worker.storage.files import write_private

log = structlog.get_logger()


@dataclass(frozen=True)
class Server:
    url: str
    services: Services
    threads: list[threading.Thread]

    @property
    def admin_key(self) -> str:
        key = self.services.settings.admin_key
        return key.get_secret_value() if key else ""


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Misconfigured(
            f"cannot listen on {host}:{port} ({error.strerror}): try another --port"
        ) from None


def announce(services: Services) -> None:
    """Refuse a store that this process must not use. One that is merely down can wait."""
    try:
        services.store.ping()
        services.recaller.warm_up()
    except Unavailable as error:
        log.warning("starting_without_a_store", reason=str(error))
    log.info("started", distiller=services.distiller.name, embedder=services.encoder.embedder.name)


@contextmanager
def web(services: Services, listener: socket.socket) -> Iterator[threading.Thread]:
    """The HTTP API, serving for as long as this is entered."""
    config = uvicorn.Config(
        create_app(services),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    http = uvicorn.Server(config)
    with in_thread(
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
    with open_embedded(data, settings, clock) as services, listen(host, port) as listener:
        announce(services)
        services.compactor.resume()
        url = address(listener)
        write_private(data / "api.url", url + "\n")
        with (
            worker(services.dispatcher, services.tasks()) as working,
            beat(services.dispatcher, schedule(services.redis, settings, clock)) as beating,
            web(services, listener) as answering,
        ):
            yield Server(url, services, [working, beating, answering])


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
