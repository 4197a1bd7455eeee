"""A Redis of the embedded server's own, which writes to disk before it answers."""

import asyncio
import fcntl
import os
import secrets
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import urlsplit

import structlog
from filelock import FileLock
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from slowwave_worker.errors import Misconfigured

log = structlog.get_logger()

START_TIMEOUT_S = 120
CONFIG = """\
bind 127.0.0.1
port {port}
requirepass {password}
save ""
rdbcompression no
appendonly yes
appendfsync always
maxmemory-policy noeviction
loglevel warning
"""


def find_server() -> str:
    """Redis or Valkey from PATH; else conda-forge's build of Redis, fetched once."""
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slowwave" / "redis"
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix / "lock"):
        if not (prefix / "complete").exists():
            log.info("redis_downloading", source="conda-forge", into=str(prefix))
            try:
                asyncio.run(_fetch(prefix))
            except Exception as error:
                raise Misconfigured(
                    "no redis-server or valkey-server is on PATH, and fetching one from "
                    f"conda-forge failed ({error}). Install either, and start again."
                ) from error
            (prefix / "complete").touch()
    return str(prefix / "bin" / "redis-server")


async def _fetch(prefix: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], ["redis-server"], virtual_packages=machine)
    await rattler.install(packages, prefix, show_progress=False)


def free_port(preferred: int = 0) -> int:
    with suppress(OSError), socket.create_server(("127.0.0.1", preferred)) as listener:
        return int(listener.getsockname()[1])
    return free_port()


class PrivateRedis:
    """Runs while entered, and is started again if it dies. Its address outlasts a restart."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "redis"
        self._url_file = data / "redis.url"
        self._stopping = threading.Event()
        self._restarting = threading.Lock()
        self.url = ""

    def __enter__(self) -> Self:
        self._server = find_server()
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self.url = self._url_file.read_text().strip() if self._url_file.exists() else ""
        self._lock = self._take_over()
        old = urlsplit(self.url)
        port, password = free_port(old.port or 0), old.password or secrets.token_hex(24)
        self.url = f"redis://default:{password}@127.0.0.1:{port}/0"
        write_private(self._folder / "redis.conf", CONFIG.format(port=port, password=password))
        write_private(self._url_file, self.url + "\n")
        self._start()
        give_up = time.monotonic() + START_TIMEOUT_S
        while not self._ask("PING"):
            if self.process.poll() is not None or time.monotonic() > give_up:
                self.__exit__()
                raise Misconfigured(f"Redis did not start: see {self._folder / 'redis.log'}")
            time.sleep(0.01)
        threading.Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._restarting:
            self._stopping.set()
        self.process.terminate()
        self.process.wait()
        self._lock.close()

    def _take_over(self) -> IO[str]:
        """Stop a Redis that outlived a killed server. It holds this lock for as long as it runs."""
        lock = (self._folder / "lock").open("w")
        give_up = time.monotonic() + START_TIMEOUT_S
        while time.monotonic() < give_up:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return lock
            self._ask("SHUTDOWN")
            time.sleep(0.05)
        raise Misconfigured(f"a Redis from an earlier run still holds {self._folder}: stop it")

    def _ask(self, command: str) -> bool:
        options: dict[str, Any] = {"socket_timeout": 2, "retry": Retry(NoBackoff(), 0)}
        with suppress(RedisError, ValueError), Redis.from_url(self.url, **options) as redis:
            return bool(redis.execute_command(command))
        return False

    def _start(self) -> None:
        with (self._folder / "redis.log").open("w") as output:
            self.process = subprocess.Popen(
                [self._server, "redis.conf"],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[self._lock.fileno()],
                start_new_session=True,  # so that Ctrl-C reaches the workers first
                umask=0o077,
            )

    def _keep_alive(self) -> None:
        while not self._stopping.wait(0.2):
            with self._restarting:
                if self.process.poll() is not None and not self._stopping.is_set():
                    log.warning("redis_restarting", exit_code=self.process.returncode)
                    self._start()


def write_private(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)
