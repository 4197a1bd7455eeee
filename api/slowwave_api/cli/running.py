"""Commands that run the service."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

from slowwave_api.cli import options
from slowwave_api.cli.options import DEFAULT_PORT, Data, User

app = typer.Typer()

Host = Annotated[str, typer.Option(envvar="SLOWWAVE_HOST", help="The address to listen on.")]
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def until_stopped() -> Iterator[None]:
    """The first signal unwinds the block; later ones wait for that."""

    def stop(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, stop)
    with suppress(KeyboardInterrupt):
        yield
    # Python would wait for a thread that is still in a slow model's call. Its work is in Redis.
    sys.stdout.flush()
    os._exit(0)


def _watch(threads: Sequence[threading.Thread]) -> None:
    from slowwave_worker.errors import Unavailable

    # What start-up made is here to stay, so the collector need not keep looking it over.
    gc.freeze()
    gc.set_threshold(20_000)
    # A thread that comes back from the embedder or a socket should not wait long for its turn.
    sys.setswitchinterval(0.0005)
    while all(thread.is_alive() for thread in threads):
        time.sleep(0.5)
    raise Unavailable("a part of this process", "stopped: see the log")


@app.command()
def demo() -> None:
    """Tell a few months' story to a throwaway server, and show what it remembers."""
    with until_stopped():
        from slowwave_api.demo import run_demo

        os.environ.setdefault("SLOWWAVE_LOG_LEVEL", "warning")
        run_demo(options.settings())


@app.command()
def serve(
    data: Data = None,
    port: Annotated[int, typer.Option(min=0, max=65535)] = DEFAULT_PORT,
    host: Host = "127.0.0.1",
) -> None:
    """Run everything in one process, with no other service."""
    with until_stopped():
        from slowwave_api import server

        settings, folder = options.settings(), options.folder(data)
        with server.embedded(folder, settings, host, port) as running:
            key = "SLOWWAVE_ADMIN_KEY" if settings.admin_key else folder / "admin.key"
            distiller = running.services.distiller
            # The link holds a key, so it must not end up in a log.
            console = "/console/ (`slowwave console` prints a link that signs in)"
            if sys.stdout.isatty():
                console = running.services.keys.sign_in().path
            print(
                f"Slowwave is at {running.url}",
                f"  Console    {running.url}{console}",
                f"  Admin key  {key}",
                f"  Distiller  {distiller.name}"
                + ("" if settings.calls_a_model else " (set SLOWWAVE_LLM_MODEL to use an LLM)"),
                sep="\n",
                flush=True,
            )
            _watch(running.threads)


@app.command()
def web(
    port: Annotated[int, typer.Option(envvar="PORT", min=0, max=65535)] = DEFAULT_PORT,
    host: Host = "127.0.0.1",
) -> None:
    """Run the API alone, on REDIS_URL and QDRANT_URL."""
    with until_stopped():
        from slowwave_api import server
        from slowwave_worker import bootstrap
        from slowwave_worker.errors import Misconfigured

        with bootstrap.connect(options.settings()) as services:
            if not services.settings.admin_key:
                raise Misconfigured(
                    "SLOWWAVE_ADMIN_KEY is not set: make one with `openssl rand -hex 32`"
                )
            server.announce(services)
            with server.listen(host, port) as listener, server.web(services, listener) as thread:
                print(f"Slowwave is at {server.address(listener)}", flush=True)
                _watch([thread])


@app.command()
def worker(
    queue: Annotated[
        list[str] | None, typer.Option(help="index or distil.  [default: both]")
    ] = None,
) -> None:
    """Run a Celery worker, on REDIS_URL and QDRANT_URL."""
    with until_stopped():
        from slowwave_api.server import announce
        from slowwave_worker import bootstrap
        from slowwave_worker.jobs.dispatcher import QUEUES
        from slowwave_worker.jobs.worker import worker as working

        if set(queue or ()) - set(QUEUES):
            raise typer.BadParameter("must be index or distil", param_hint="--queue")
        with bootstrap.connect(options.settings()) as services:
            announce(services)
            with working(services.dispatcher, services.tasks(), queue or QUEUES) as thread:
                _watch([thread])


@app.command()
def beat() -> None:
    """Run Celery beat, on REDIS_URL. Any number may run."""
    with until_stopped():
        from slowwave_worker import bootstrap
        from slowwave_worker.jobs.beat import beat as beating
        from slowwave_worker.jobs.dispatcher import Dispatcher

        settings = options.settings()
        with (
            bootstrap.connect_redis(settings) as redis,
            beating(Dispatcher(redis.broker), bootstrap.schedule(redis, settings)) as thread,
        ):
            _watch([thread])


@app.command()
def mcp(user: User, data: Data = None) -> None:
    """Serve one user's memory to an MCP client, over stdio."""
    from slowwave import AsyncClient
    from slowwave_api.mcp_server import create_server

    client = AsyncClient(*options.find_server(data), retries=1)
    create_server(lambda: (client, user)).run()
