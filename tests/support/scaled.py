"""What the Procfile needs around it: a Redis, and the Qdrant at QDRANT_URL or a stand-in."""

import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

from slowwave_worker.storage.connections import qdrant_client
from slowwave_worker.storage.redis.private import PrivateRedis, free_port
from tests.support.processes import Process, settings_in

ROOT = Path(__file__).parents[2]
ADMIN_KEY = "a-key-for-tests"
SERVER = {name: value for name, value in os.environ.items() if name.startswith("QDRANT_")}
HAS_SERVER = bool(SERVER.get("QDRANT_URL"))


class Node(Process):
    """A Qdrant that is ours to kill. It answers at `url`."""

    def __init__(self, url, command, log):
        super().__init__(command, {}, log, ROOT)
        self.url = url

    def wait_until_ready(self):
        self.wait_for(f"{self.url}/readyz")


def qdrant_stand_in(folder):
    port = free_port()
    command = [sys.executable, "-m", "tests.support.qdrant_rest", str(folder / "qdrant"), str(port)]
    return Node(f"http://127.0.0.1:{port}", command, folder / "qdrant.log")


def procfile_role(role, environment, log):
    """One process of the Procfile, by itself: honcho would stop the others when it is killed."""
    commands = dict(line.split(": ", 1) for line in (ROOT / "Procfile").read_text().splitlines())
    return Process(["sh", "-c", f"exec {commands[role]}"], environment, log)


@contextmanager
def own_collections():
    """The environment for a new store on the server. Nothing else there is touched."""
    name = f"slowwave-test-{uuid4().hex}"
    try:
        yield SERVER | {"SLOWWAVE_COLLECTION": name}
    finally:
        with qdrant_client(settings_in(SERVER)) as client:
            for each in client.get_collections().collections:
                if each.name.startswith(name):
                    client.delete_collection(each.name)


@contextmanager
def stores(folder, nodes=()):
    """Starts the `nodes`. With none, it uses the server at QDRANT_URL, or else the stand-in."""
    nodes = list(nodes or ([] if HAS_SERVER else [qdrant_stand_in(folder)]))
    with ExitStack() as stack:
        redis = stack.enter_context(PrivateRedis(folder))
        for node in nodes:
            stack.enter_context(node).wait_until_ready()
        urls = ",".join(node.url for node in nodes)
        where = {"QDRANT_URL": urls} if nodes else stack.enter_context(own_collections())
        environment = where | {
            "REDIS_URL": redis.url,
            "SLOWWAVE_ADMIN_KEY": ADMIN_KEY,
            "SLOWWAVE_HOST": "127.0.0.1",
        }
        yield SimpleNamespace(redis=redis, nodes=nodes, environment=environment)
