"""Checks each part, and says how to mend it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

from qdrant_client import QdrantClient
from redis import RedisError

from slowwave_worker import wiring
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.record import Record, Source
from slowwave_worker.errors import DistilError, Misconfigured, SlowwaveError, Unavailable
from slowwave_worker.settings import Settings
from slowwave_worker.storage.layout import META, check_redis
from slowwave_worker.storage.qdrant.collection import Catalogue, reaching

OLDEST_QDRANT = (1, 19)


class Finding(NamedTuple):
    part: str
    ok: bool
    detail: str


def _redis(settings: Settings) -> str:
    with wiring.redis_client(settings) as redis:
        try:
            info = redis.info()
        except RedisError as error:
            raise Unavailable(
                "Redis", f"is not answering ({error}). Start it, or mend REDIS_URL."
            ) from None
        check_redis(redis)
        try:
            fsync = redis.config_get("appendfsync").get("appendfsync")
        except RedisError:  # managed services hide their configuration
            fsync = None
    faults = {
        "a restart loses queued turns: set `appendonly yes`": not info.get("aof_enabled"),
        "a power cut loses the last turns: set `appendfsync always`": fsync not in ("always", None),
        "it may evict turns: set `maxmemory-policy noeviction`": info.get("maxmemory_policy")
        != "noeviction",
        "Cluster is not supported: use a single primary": info.get("cluster_enabled"),
    }
    if found := [fault for fault, present in faults.items() if present]:
        raise Misconfigured("; ".join(found))
    return f"{info['redis_version']}, append-only, fsync {fsync or 'not readable'}, no eviction"


def _qdrant(settings: Settings) -> str:
    with closing(wiring.qdrant_client(settings)) as client:
        assert isinstance(client, QdrantClient)
        try:
            version = reaching(client.info).version
        except Unavailable as error:
            raise Misconfigured(
                f"{error}. Start it, or mend QDRANT_URL and QDRANT_API_KEY."
            ) from None
        if tuple(int(number) for number in version.split(".")[:2]) < OLDEST_QDRANT:
            raise Misconfigured(f"{version} has no per-user IDF: upgrade to 1.19 or later")
        Catalogue(client, settings.collection).read()
    return version


def _embedder(settings: Settings) -> str:
    encoder = wiring.make_encoder(settings)
    try:
        described = f"{settings.embedder}, {encoder.dimensions} dimensions"
    except Unavailable as error:
        raise Misconfigured(
            f"{error}. Check SLOWWAVE_EMBEDDER, and its _URL and _API_KEY."
        ) from None
    try:
        with wiring.redis_client(settings) as redis:
            name, identity = redis.hmget(META, ["embedder", "embedder_identity"])
    except (RedisError, Misconfigured):
        return described
    if identity not in (None, encoder.identity):
        raise Misconfigured(
            f"the store was filled by {name!s}: set that, or run `slowwave reindex`"
        )
    return described


def _model(settings: Settings) -> str:
    distiller = wiring.make_distiller(settings)
    if not distiller.calls_a_model:
        return "none set, so the rules distiller runs. SLOWWAVE_LLM_MODEL turns the LLM on."
    now, id = datetime.now(UTC), new_id()
    turn = Record(
        id=id,
        tenant="default",
        user_id="doctor",
        kind="turn",
        tier="working",
        role="user",
        text="I live in Lisbon.",
        at=now,
        sources=(Source(session_id="doctor", id="1", turn=id, at=now),),
    )
    try:
        distiller.distil([turn], [])
    except DistilError as error:
        raise Misconfigured(
            f"{error}. Check OPENAI_BASE_URL and OPENAI_API_KEY, and that SLOWWAVE_LLM_MODEL names "
            "a model with structured output."
        ) from None
    return f"{settings.llm_model} answers in the schema"


def examine(settings: Settings, *, embedded: bool) -> Iterator[Finding]:
    checks: dict[str, Callable[[Settings], str]] = {
        "redis": _redis,
        "qdrant": (lambda _: "Edge, in the server's process") if embedded else _qdrant,
        "embedder": _embedder,
        "model": _model,
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check(settings))
        except SlowwaveError as error:
            yield Finding(part, False, str(error))
