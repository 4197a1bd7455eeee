"""The clients of Redis and Qdrant."""

from contextlib import AbstractContextManager, closing
from urllib.parse import urlsplit

from qdrant_client import QdrantClient
from redis import ConnectionPool, Redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from slowwave_worker.errors import Misconfigured
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.database import Database

HTTPS_PORT, QDRANT_PORT = 443, 6333


def _required(value: str | None, name: str) -> str:
    if not value:
        raise Misconfigured(
            f"{name} is not set. To run with no other service, use `slowwave serve`."
        )
    return value


def redis_database(settings: Settings) -> AbstractContextManager[Database]:
    usual = {
        "socket_timeout": settings.store_timeout_s,
        "socket_connect_timeout": settings.store_timeout_s,
        "max_connections": 1000,
    }
    # Replies are read in this one form, whatever the URL asks for.
    fixed = {"decode_responses": True, "protocol": 2, "retry": Retry(NoBackoff(), 0)}
    try:
        given = parse_url(_required(settings.redis_url, "REDIS_URL"))  # type: ignore[no-untyped-call]
        pool = ConnectionPool(**usual | given | fixed)
        pool.connection_class(**pool.connection_kwargs)  # refuses an option that it does not know
    except (ValueError, TypeError) as error:
        raise Misconfigured(f"REDIS_URL: {error}") from None
    return closing(Database(Redis.from_pool(pool)))


def qdrant_client(settings: Settings) -> AbstractContextManager[QdrantClient]:
    url = _required(settings.qdrant_url, "QDRANT_URL")
    client = QdrantClient(
        url=url,
        port=HTTPS_PORT if urlsplit(url).scheme == "https" else QDRANT_PORT,  # if the URL has none
        api_key=settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None,
        timeout=settings.store_timeout_s,
        check_compatibility=False,
        cloud_inference=True,  # vectors are always given, so the client need not look for documents
        pool_size=64,
    )
    return closing(client)
