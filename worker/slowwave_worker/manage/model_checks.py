"""The doctor's checks of the embedder and the model. Each describes one, or says what to mend."""

from datetime import UTC, datetime

from slowwave_worker.distil.drafts import Distiller, Exchange, Shown
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.encoders.languages import language_warning
from slowwave_worker.errors import Misconfigured, UnusableReply
from slowwave_worker.language.tokens import count_tokens
from slowwave_worker.settings import Settings
from slowwave_worker.storage import diagnosis

STATEMENT = "I live in Lisbon."
PASSING_REMARK = "Hm, give me a moment to think that over, there is no hurry at all. "


def check_embedder(settings: Settings, encoder: Encoder) -> str:
    described = f"{settings.embedder}, {encoder.dimensions} dimensions"
    stamp = diagnosis.stored_stamp(settings)
    if stamp and stamp.embedder_identity not in ("", encoder.identity):
        raise Misconfigured(
            f"the store was filled by {stamp.embedder}: set that, or run `slowwave reindex`"
        )
    if warning := language_warning(settings.embedder, diagnosis.stored_counters(settings), None):
        raise Misconfigured(warning)
    return described


def check_model(settings: Settings, distiller: Distiller) -> str:
    if not settings.calls_a_model:
        return "none set, so the rules distiller runs. SLOWWAVE_LLM_MODEL turns the LLM on."
    exchanges: list[Exchange] = []
    try:
        drafts = distiller.distil(Shown(_trial_segment(settings)), exchanges)
    except UnusableReply as error:
        raise UnusableReply(
            f"{error}. If this persists, set SLOWWAVE_LLM_MODEL to a model with structured output."
        ) from None
    if not drafts.statements:
        raise UnusableReply(
            f'{settings.llm_model} answers in the schema, but kept nothing of "{STATEMENT}" '
            "See why with `slowwave distil FILE`, or set SLOWWAVE_LLM_MODEL to a stronger model."
        )
    tokens = exchanges[0].prompt_tokens
    return (
        f"{settings.llm_model} answers in the schema: it read {tokens:,} tokens, "
        f"and gave {len(drafts.statements)} statement(s) for a chat that has 1"
    )


def _trial_segment(settings: Settings) -> list[Turn]:
    """A full one, because a short one would pass on a server whose context is too small."""
    tokens_per_turn = settings.segment_tokens / settings.segment_turns
    filler = PASSING_REMARK * round(tokens_per_turn / count_tokens(PASSING_REMARK)) or "Hm."
    return [
        Turn(
            id=new_id(),
            tenant="default",
            user_id="doctor",
            session_id="doctor",
            message_id=str(place),
            tier="working",
            role="assistant" if place % 2 else "user",
            text=filler if place else STATEMENT,
            at=datetime.now(UTC),
        )
        for place in range(settings.segment_turns)
    ]
