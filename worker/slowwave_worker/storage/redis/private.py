"""A Redis of the embedded server's own, which writes to disk before it answers."""

import asyncio
import fcntl
import hashlib
import os
import re
import secrets
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

import structlog
from filelock import FileLock
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from slowwave_worker.errors import Damaged, Misconfigured
from slowwave_worker.storage.files import Lengths, write_private
from slowwave_worker.storage.redis import append_only

log = structlog.get_logger()

OLDEST_MAJOR_VERSION = 7  # an older one cannot read an append-only file that is in parts
START_TIMEOUT_S = 120
WATCH_EVERY_S = 0.2
NOTE_LENGTHS_EVERY_S = 1
KEYS_BUT_THE_INBOX = "slowwave:[^i]*"  # a rule cannot leave out one key
OWN_URL = re.compile(r"redis://default:(?P<password>\w+)@127\.0\.0\.1:(?P<port>\d{1,5})/0")
# No RDB preamble: that dumps a stream as it lies in memory, deleted entries included.
# No crash log: that quotes the command in hand.
CONFIG = """\
bind 127.0.0.1
port {port}
user default on #{password_hash} ~* &* +@all
save ""
appendonly yes
appendfsync always
aof-use-rdb-preamble no
crash-log-enabled no
maxmemory-policy noeviction
loglevel warning
"""
# Reads a pipe that only this process holds. However this process dies, the pipe closes.
STOP_WHEN_ORPHANED = 'read -r _ || kill "$0"'


def _is_recent(server: str) -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.check_output([server, "--version"], text=True, timeout=10)
        major = re.search(r"v=(\d+)\.", said)
        return bool(major and int(major[1]) >= OLDEST_MAJOR_VERSION)
    return False


def find_server() -> str:
    """A recent Redis or Valkey from PATH; else conda-forge's build of Redis, fetched once."""
    for name in ("redis-server", "valkey-server"):
        if (found := shutil.which(name)) and _is_recent(found):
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
                    f"no redis-server or valkey-server {OLDEST_MAJOR_VERSION} or later is on PATH, "
                    f"and fetching one from conda-forge failed ({error}). Install either, and "
                    "start again."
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
        self._refusing_inbox: subprocess.Popen[bytes] | None = None  # a restart forgets it
        self.url = ""

    def __enter__(self) -> Self:
        self._server = find_server()
        self._folder.mkdir(mode=0o700, exist_ok=True)
        saved = self._url_file.read_text("latin-1") if self._url_file.exists() else ""
        old = OWN_URL.match(saved)
        self.url = old[0] if old else ""
        self._lock = self._take_over()
        port = free_port(int(old["port"]) if old else 0)
        # If the port is taken, this may be a copy of a running folder, whose password is not ours.
        password = old["password"] if old and port == int(old["port"]) else secrets.token_hex(24)
        self.url = f"redis://default:{password}@127.0.0.1:{port}/0"
        config = CONFIG.format(
            port=port, password_hash=hashlib.sha256(password.encode()).hexdigest()
        )
        write_private(self._folder / "redis.conf", config)
        write_private(self._url_file, self.url + "\n")
        self._start()
        give_up = time.monotonic() + START_TIMEOUT_S
        while not self._is_answering():
            if self.process.poll() is not None or time.monotonic() > give_up:
                self._stop()
                self._lock.close()
                raise self._why_not_started()
            time.sleep(0.01)
        threading.Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._restarting:
            self._stopping.set()
        self._stop()
        if self.process.returncode == 0:
            append_only.note_lengths(self._folder)
        self._lock.close()

    def admit_inbox_entries(self, admit: bool) -> None:
        """Backends write to the inbox directly, so only Redis can refuse them."""
        wanted = None if admit else self.process
        rules = ["+xadd"] if admit else ["-xadd", f"(+xadd ~{KEYS_BUT_THE_INBOX})"]
        if wanted is not self._refusing_inbox and self._ask(
            "ACL", "SETUSER", "default", "clearselectors", *rules
        ):
            self._refusing_inbox = wanted

    def _take_over(self) -> IO[str]:
        """Stop a Redis that outlived a killed server. It holds this lock for as long as it runs."""
        lock = (self._folder / "lock").open("w")
        give_up = time.monotonic() + START_TIMEOUT_S
        while time.monotonic() < give_up:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return lock
            if self._is_answering():
                self._ask("SHUTDOWN")
            time.sleep(0.05)
        raise Misconfigured(f"a Redis from an earlier run still holds {self._folder}: stop it")

    def _ask(self, *command: str) -> Any:
        options: dict[str, Any] = {"socket_timeout": 2, "retry": Retry(NoBackoff(), 0)}
        with (
            suppress(RedisError, ValueError),
            Redis.from_url(self.url, protocol=2, **options) as redis,
        ):
            return redis.execute_command(*command)
        return None

    def _is_answering(self) -> bool:
        """Whether the Redis at `url` has loaded its data, and is this folder's."""
        setting = self._ask("PING") and self._ask("CONFIG", "GET", "dir")
        return bool(setting) and Path(os.fsdecode(setting[1])) == self._folder.resolve()

    def _why_not_started(self) -> Misconfigured:
        log_file = self._folder / "redis.log"
        if re.search(r"append only file|AOF|RDB", log_file.read_text("latin-1")):
            files = self._folder / "appendonlydir"
            return Damaged([f"Redis cannot read {files} (see {log_file})"], append_only.RECOVERY)
        return Misconfigured(f"Redis did not start: see {log_file}")

    def _start(self) -> None:
        # Redis will cut off a command that a kill left half written.
        Lengths(self._folder).discard()
        for unfinished_rewrite in self._folder.glob("temp-*"):
            unfinished_rewrite.unlink(missing_ok=True)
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
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", STOP_WHEN_ORPHANED, str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _stop(self) -> None:
        self.process.terminate()
        self.process.wait()
        if self._watchdog.returncode is None:
            self._watchdog.communicate(b"\n")

    def _keep_alive(self) -> None:
        loaded, last_noted = True, 0.0
        while not self._stopping.wait(WATCH_EVERY_S):
            with self._restarting, suppress(OSError):  # on a full disk, try again
                if self._stopping.is_set():
                    return
                if (exit_code := self.process.poll()) is not None:
                    self._stop()
                    self._start()
                    loaded = False
                    log.warning("redis_restarting", exit_code=exit_code)
                elif not loaded:
                    loaded = self._is_answering()
                elif time.monotonic() - last_noted > NOTE_LENGTHS_EVERY_S:
                    append_only.note_lengths(self._folder)
                    last_noted = time.monotonic()
