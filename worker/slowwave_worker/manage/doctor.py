"""Checks each part, and says how to mend it."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from slowwave_worker.distil.drafts import Distiller
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import DistilError, Misconfigured, SlowwaveError, Unavailable
from slowwave_worker.settings import Settings
from slowwave_worker.storage import diagnosis


class Finding(NamedTuple):
    part: str
    ok: bool
    detail: str


def _embedder(settings: Settings, encoder: Encoder) -> str:
    try:
        described = f"{settings.embedder}, {encoder.dimensions} dimensions"
    except Unavailable as error:
        raise Misconfigured(
            f"{error}. Check SLOWWAVE_EMBEDDER, and its _URL and _API_KEY."
        ) from None
    stamp = diagnosis.stored_stamp(settings)
    if stamp and stamp.embedder_identity not in ("", encoder.identity):
        raise Misconfigured(
            f"the store was filled by {stamp.embedder}: set that, or run `slowwave reindex`"
        )
    return described


def _model(settings: Settings, distiller: Distiller) -> str:
    if not distiller.calls_a_model:
        return "none set, so the rules distiller runs. SLOWWAVE_LLM_MODEL turns the LLM on."
    turn = Turn(
        id=new_id(),
        tenant="default",
        user_id="doctor",
        session_id="doctor",
        message_id="1",
        tier="working",
        role="user",
        text="I live in Lisbon.",
        at=datetime.now(UTC),
    )
    try:
        distiller.distil([turn], [])
    except DistilError as error:
        raise Misconfigured(
            f"{error}. Check OPENAI_BASE_URL and OPENAI_API_KEY, and that SLOWWAVE_LLM_MODEL names "
            "a model with structured output."
        ) from None
    return f"{settings.llm_model} answers in the schema"


def examine(
    settings: Settings,
    make_encoder: Callable[[Settings], Encoder],
    make_distiller: Callable[[Settings], Distiller],
    *,
    embedded: bool,
) -> Iterator[Finding]:
    """Each part is built only for its own check, so that one fault hides no other."""
    checks: dict[str, Callable[[], str]] = {
        "redis": lambda: diagnosis.check_redis(settings),
        "qdrant": lambda: (
            "Edge, in the server's process" if embedded else diagnosis.check_qdrant(settings)
        ),
        "embedder": lambda: _embedder(settings, make_encoder(settings)),
        "model": lambda: _model(settings, make_distiller(settings)),
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check())
        except SlowwaveError as error:
            yield Finding(part, False, str(error))
