"""The one place where clients are built."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import SecretStr
from qdrant_client import QdrantClient
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from slowwave_worker.distil.claims import Distiller
from slowwave_worker.distil.rules import RulesDistiller
from slowwave_worker.encoders.embedders import Embedder, OnnxEmbedder, RemoteEmbedder
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import Misconfigured
from slowwave_worker.jobs.tasks import Bell
from slowwave_worker.parts import Clock, Parts
from slowwave_worker.settings import Settings
from slowwave_worker.storage.layout import open_collection
from slowwave_worker.storage.qdrant.collection import Catalogue, Client
from slowwave_worker.storage.qdrant.edge import EdgeClient
from slowwave_worker.storage.qdrant.repository import Store
from slowwave_worker.storage.redis.backlog import Backlog
from slowwave_worker.storage.redis.keyring import Keyring
from slowwave_worker.storage.redis.leases import Leases
from slowwave_worker.storage.redis.meters import Meters
from slowwave_worker.storage.redis.parking import Parking
from slowwave_worker.storage.redis.sessions import Sessions

if TYPE_CHECKING:
    from openai import OpenAI

EMBEDDER_TIMEOUT_S = 30


def wall_clock() -> datetime:
    return datetime.now(UTC)


def _required(value: str | None, name: str) -> str:
    if not value:
        raise Misconfigured(
            f"{name} is not set. To run with no other service, use `slowwave serve`."
        )
    return value


def redis_client(settings: Settings) -> Redis:
    try:
        return Redis.from_url(
            _required(settings.redis_url, "REDIS_URL"),
            decode_responses=True,
            protocol=2,
            socket_timeout=settings.store_timeout_s,
            socket_connect_timeout=settings.store_timeout_s,
            retry=Retry(NoBackoff(), 0),
            max_connections=1000,
        )
    except ValueError as error:
        raise Misconfigured(f"REDIS_URL: {error}") from None


def qdrant_client(settings: Settings, folder: Path | None = None) -> Client:
    if folder:
        return EdgeClient(folder)
    return QdrantClient(
        url=_required(settings.qdrant_url, "QDRANT_URL"),
        api_key=settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None,
        timeout=settings.store_timeout_s,
        check_compatibility=False,
        cloud_inference=True,  # vectors are always given, so the client need not look for documents
        pool_size=64,
    )


def _openai(url: str | None, key: SecretStr | None, timeout_s: float) -> "OpenAI":
    from openai import OpenAI

    # Local servers want no key. Retrying is left to the backlog, which outlives this process.
    secret = key.get_secret_value() if key else "none"
    return OpenAI(base_url=url, api_key=secret, timeout=timeout_s, max_retries=0)


def _embedder(settings: Settings) -> Embedder:
    if settings.embedder_url:
        client = _openai(settings.embedder_url, settings.embedder_api_key, EMBEDDER_TIMEOUT_S)
        return RemoteEmbedder(client, settings.embedder)
    return OnnxEmbedder(settings)


def make_encoder(settings: Settings) -> Encoder:
    prefixes = settings.embedder_query_prefix, settings.embedder_passage_prefix
    return Encoder(_embedder(settings), *prefixes)


def make_distiller(settings: Settings) -> Distiller:
    if not settings.llm_model:
        return RulesDistiller()
    if not (settings.llm_api_key or settings.llm_base_url):
        raise Misconfigured(
            "SLOWWAVE_LLM_MODEL needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server"
        )
    from slowwave_worker.distil.llm import LlmDistiller

    client = _openai(settings.llm_base_url, settings.llm_api_key, settings.llm_timeout_s)
    return LlmDistiller(client, settings.llm_model, settings.llm_options, settings.llm_pause_s)


def make_bell(settings: Settings) -> Bell:
    return Bell(redis_client(settings), _required(settings.redis_url, "REDIS_URL"), settings)


@contextmanager
def connect(
    settings: Settings, edge_folder: Path | None = None, clock: Clock = wall_clock
) -> Iterator[tuple[Parts, Bell]]:
    """Every part, on Qdrant Edge if given a folder. Nothing is sent to either store yet."""
    with redis_client(settings) as redis, closing(qdrant_client(settings, edge_folder)) as qdrant:
        leases, bell = Leases(redis, settings.lease_s), make_bell(settings)
        catalogue = Catalogue(qdrant, settings.collection)
        encoder = make_encoder(settings)
        parts = Parts(
            settings=settings,
            clock=clock,
            redis=redis,
            leases=leases,
            sessions=Sessions(
                redis, settings.buffer_turns, timedelta(hours=settings.session_hours)
            ),
            backlog=Backlog(redis, leases),
            parking=Parking(redis),
            keyring=Keyring(redis),
            meters=Meters(redis),
            catalogue=catalogue,
            store=Store(partial(open_collection, catalogue, encoder, leases), settings),
            encoder=encoder,
            distiller=make_distiller(settings),
            wake=bell.ring,
        )
        yield parts, bell
