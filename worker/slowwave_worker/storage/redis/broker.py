"""Celery's way to Redis. It connects exactly as the rest of Slowwave does."""

from typing import Any

from kombu.transport import redis as kombu_redis
from kombu.utils.json import dumps
from redis import ConnectionPool

from slowwave_worker.storage.redis.database import Database

KEY_PREFIX = "slowwave:celery:"
LONGEST_QUEUE = 50


class Channel(kombu_redis.Channel):
    """kombu reads a URL its own way, skips certificate checks, and cannot write to a full Redis."""

    @property
    def _database(self) -> Database:
        database: Database = self.connection.client.transport_options["database"]
        return database

    def _get_pool(self, asynchronous: bool = False) -> ConnectionPool:
        own = self._database.client.connection_pool
        settings: dict[str, Any] = own.connection_kwargs | {"decode_responses": False}
        return ConnectionPool(own.connection_class, **settings)

    def _put(self, queue: str, message: Any, **_: object) -> None:
        self._database.run("LPUSH", KEY_PREFIX + queue, dumps(message))  # type: ignore[no-untyped-call]

    def _queue_bind(self, *_: object) -> None:
        """Messages go straight to their queue, so there is no routing table to write."""


class Transport(kombu_redis.Transport):
    Channel = Channel


class Broker:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.transport = f"{__name__}:Transport"
        # A lost message costs nothing, so none is kept in Redis until it is acknowledged.
        self.options = {
            "database": database,
            "global_keyprefix": KEY_PREFIX,
            "ack_emulation": False,
            "max_retries": 0,
        }

    def may_send(self, task: str, queue: str, quiet_s: float) -> bool:
        """Not while the last such message is on its way, nor to a queue that nobody reads."""
        if self._database.read("LLEN", KEY_PREFIX + queue) >= LONGEST_QUEUE:
            return False
        return bool(self._database.run("SET", _sent(task), 1, "NX", "PX", int(quiet_s * 1000)))

    def received(self, task: str) -> None:
        self._database.run("DEL", _sent(task))


def _sent(task: str) -> str:
    return f"slowwave:sent:{task}"
