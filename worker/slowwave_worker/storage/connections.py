"""The clients of Redis and Qdrant."""

from contextlib import AbstractContextManager, closing
from urllib.parse import urlsplit

from httpx import Limits
from qdrant_client import QdrantClient
from redis import ConnectionPool, Redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from slowwave_worker.errors import Misconfigured
from slowwave_worker.settings import Settings
from slowwave_worker.storage.qdrant.nodes import Nodes
from slowwave_worker.storage.redis.database import Database

PORTS = {"https": 443, "http": 6333}
KEEP_ALIVE_S = 3  # Qdrant closes an idle connection at 5, and a request sent just then is lost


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


def _with_port(url: str) -> str:
    parts = urlsplit(url if "//" in url else f"http://{url}")
    if parts.scheme not in PORTS or not parts.hostname:
        raise ValueError("each must be like http://HOST:6333, with commas between them")
    port = "" if parts.port else f":{PORTS[parts.scheme]}"
    return parts._replace(netloc=parts.netloc + port).geturl()


def qdrant_client(settings: Settings) -> AbstractContextManager[QdrantClient]:
    try:
        listed = _required(settings.qdrant_url, "QDRANT_URL").split(",")
        urls = [_with_port(url.strip()) for url in listed]
    except ValueError as error:
        raise Misconfigured(f"QDRANT_URL: {error}") from None
    client = QdrantClient(
        url=urls[0],
        api_key=settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None,
        timeout=settings.store_timeout_s,
        check_compatibility=False,
        cloud_inference=True,  # vectors are always given, so the client need not look for documents
        # Left to itself, the client opens a connection for each request to a server on localhost.
        limits=Limits(max_connections=64, keepalive_expiry=KEEP_ALIVE_S),
        headers={"Accept-Encoding": "identity"},  # compressing a shortlist triples its time
    )
    client.http.client.add_middleware(Nodes(urls))
    return closing(client)
