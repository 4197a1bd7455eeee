"""What the Procfile needs around it: a Redis, and Qdrant's REST API."""

import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from slowwave_worker.storage.redis.private import PrivateRedis, free_port
from tests.support.processes import Process

ROOT = Path(__file__).parents[2]
ADMIN_KEY = "a-key-for-tests"


@contextmanager
def qdrant_stand_in(folder):
    port = free_port()
    command = [sys.executable, "-m", "tests.support.qdrant_rest", str(folder / "qdrant"), str(port)]
    with Process(command, {}, folder / "qdrant.log", ROOT) as process:
        process.url = f"http://127.0.0.1:{port}"
        process.wait_for(process.url)
        yield process


@contextmanager
def stores(folder):
    with PrivateRedis(folder) as redis, qdrant_stand_in(folder) as qdrant:
        environment = {
            "REDIS_URL": redis.url,
            "QDRANT_URL": qdrant.url,
            "SLOWWAVE_ADMIN_KEY": ADMIN_KEY,
            "SLOWWAVE_HOST": "127.0.0.1",
        }
        yield SimpleNamespace(redis=redis, qdrant=qdrant, environment=environment)
