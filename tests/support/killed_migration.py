"""Opens a folder again and again, with `kill -9` after one write, later two, and so on.

python -m tests.support.killed_migration FOLDER

It ends when a migration does, and prints the number of kills.
"""

import os
import signal
import sys
from itertools import count
from pathlib import Path

from slowwave_worker import bootstrap
from slowwave_worker.logs import configure_logging
from slowwave_worker.settings import Settings
from slowwave_worker.storage.qdrant import rebuild
from slowwave_worker.storage.qdrant.alias import CollectionAlias
from slowwave_worker.storage.qdrant.edge import EdgeClient
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.private import PrivateRedis

KILLS_AT_EACH_COUNT = 3  # a resumed run goes further in as many writes
WRITES = [
    (Database, "_execute"),
    (EdgeClient, "batch_update_points"),
    (EdgeClient, "create_collection"),
    (EdgeClient, "delete_collection"),
]


def die_after(writes):
    done = count(1)

    def dying(write):
        def call(*args, **kwargs):
            result = write(*args, **kwargs)
            if next(done) == writes:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return call

    for owner, name in WRITES:
        setattr(owner, name, dying(getattr(owner, name)))


def migrate(settings, shards, writes):
    """The shards are opened here, after the fork: only one process may have them."""
    with bootstrap.connect_redis(settings) as redis:
        alias = CollectionAlias(EdgeClient(shards), settings.collection)
        services = bootstrap.Services(settings, redis, alias, bootstrap.wall_clock)
        services.redis.revoke_every_lease()
        die_after(writes)
        services.store.ping()


if __name__ == "__main__":
    configure_logging("info")
    rebuild.BATCH = 4
    data = Path(sys.argv[1])
    with PrivateRedis(data) as private:
        settings = Settings().model_copy(update={"redis_url": private.url})
        for kills in count():
            if (child := os.fork()) == 0:
                migrate(settings, data / "qdrant", kills // KILLS_AT_EACH_COUNT + 1)
                os._exit(0)
            _, status = os.waitpid(child, 0)
            if not os.WIFSIGNALED(status):
                print(kills)
                sys.exit(os.waitstatus_to_exitcode(status))
