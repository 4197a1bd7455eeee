"""Real processes, started and ended by their ids."""

import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path
from unittest import mock

from redis import RedisError

from slowwave import SlowwaveError
from slowwave_worker.errors import Unavailable
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.private import free_port

BIN = Path(sys.executable).parent
SLOWWAVE = str(BIN / "slowwave")
FOREIGN = ("SLOWWAVE_", "OPENAI_", "REDIS_URL", "QDRANT_")


def clean_environment(**extra):
    """This process's environment, less anything that would point Slowwave elsewhere."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
    return kept | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | extra


def settings_in(environment):
    with mock.patch.dict(os.environ, clean_environment(**environment), clear=True):
        return Settings()


def eventually(condition, timeout_s=30):
    """The first true value of `condition`."""
    give_up = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"still {value!r} after {timeout_s} s")
        time.sleep(0.02)
    return value


def insisting(call):
    """Try until it is taken, as a careful backend would."""

    def attempt():
        try:
            return call()
        except (RedisError, SlowwaveError, Unavailable) as error:
            if getattr(error, "status", None) not in (None, 429, 503):
                raise
        return None

    return eventually(attempt, 180)


def answers(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=2):
        return True
    return False


class Process:
    def __init__(self, command, environment, log, cwd=None):
        self.command, self.environment, self.log, self.cwd = command, environment, log, cwd

    def start(self):
        with self.log.open("a") as output:
            self.popen = subprocess.Popen(
                self.command,
                env=clean_environment(**self.environment),
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        return self

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        self.popen.send_signal(signal.SIGCONT)
        return self.popen.wait(60)

    def wait_for(self, url):
        eventually(lambda: self.popen.poll() is not None or answers(url), 300)
        if self.popen.poll() is not None:
            raise RuntimeError(self.log.read_text()[-2000:])

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Served(Process):
    """`slowwave serve` on a data folder."""

    def __init__(self, data, environment=(), program=(SLOWWAVE,)):
        self.data, port = data, free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [*program, "serve", "--data", str(data), "--port", str(port)]
        super().__init__(command, dict(environment), data.with_suffix(".log"))

    def start(self):
        super().start().wait_for(f"{self.url}/readyz")
        self.key = (self.data / "admin.key").read_text().strip()
        self.redis_url = (self.data / "redis.url").read_text().strip()
        return self
