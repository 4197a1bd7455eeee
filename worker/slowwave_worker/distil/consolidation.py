"""The distil job: segments of indexed turns become episodes, notes and the profile."""

import random
from datetime import timedelta

import structlog
from redis.client import Pipeline

from slowwave_worker.distil import distillate
from slowwave_worker.distil.claims import MOST_CLAIMS, Claim
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.segments import Segment, Waiting, next_segments
from slowwave_worker.errors import DistilError, LeaseLost, ModelPaused, UnusableReply
from slowwave_worker.language.text import is_small_talk
from slowwave_worker.parts import Parts
from slowwave_worker.storage.ledger import writing
from slowwave_worker.storage.qdrant.points import vectors_of
from slowwave_worker.storage.qdrant.repository import Shelves
from slowwave_worker.storage.redis.backlog import WINDOW
from slowwave_worker.storage.redis.leases import Lease
from slowwave_worker.storage.redis.parking import Parked

log = structlog.get_logger()

PAUSED = "model-paused"
PAUSE_SHOWN = "model-error"
LAST_ERROR = "model-error:{tenant}"
SEGMENTS_WITHOUT_A_MODEL = 16
IMPORTING_TURNS = 100
KNOWN_STATEMENTS = 8
TRIES, TRIES_IF_UNUSABLE = 5, 3
LONGEST_BACKOFF_S = 30


def backoff_s(base_s: float, failures: int) -> float:
    return float(
        min(base_s * 2 ** min(failures - 1, 16), LONGEST_BACKOFF_S) * random.uniform(0.5, 1)
    )


def _segments(parts: Parts, owner: str) -> list[Segment]:
    waiting, flushed = parts.backlog.waiting(owner), parts.backlog.flushed(owner)
    # With a full window, the oldest may hide a session that is ready, so they do not wait.
    crowded = waiting[0].arrived if len(waiting) == WINDOW else 0
    segments = next_segments(waiting, parts.settings, max(crowded, flushed))
    if parts.distiller.calls_a_model or parts.backlog.size(owner)[2] < IMPORTING_TURNS:
        return segments
    # The rules need the same cores as indexing, and an import should be recallable first.
    later = parts.seconds() + 1
    return [s if s.turns[0].arrived <= flushed else s._replace(due=later) for s in segments]


def next_due(parts: Parts, owner: str) -> float | None:
    return min((max(s.due, parts.seconds()) for s in _segments(parts, owner)), default=None)


def distil(parts: Parts, owner: str, lease: Lease) -> None:
    """Distil the owner's next segment; or, where that costs no call, several."""
    due = [segment for segment in _segments(parts, owner) if segment.due <= parts.seconds()]
    due = due[: 1 if parts.distiller.calls_a_model else SEGMENTS_WITHOUT_A_MODEL]
    if not due:
        return None
    shelves = parts.store.of(owner)
    stored = shelves.get(turn.turn_id for segment in due for turn in segment.turns)
    waiting, claims = list[Waiting](), list[Claim]()
    for segment in due:
        if len(claims) >= MOST_CLAIMS:
            break
        waiting += segment.turns
        turns = [t for w in segment.turns if (t := stored.get(w.turn_id)) and not t.forgotten]
        try:
            claims += _read(parts, shelves, turns)
        except DistilError as error:
            return _after_failure(parts, lease, segment, turns[0], error)
        except (ValueError, LookupError, ArithmeticError) as error:
            log.exception("distiller_failed")
            failure = UnusableReply(f"the distiller failed ({type(error).__name__})")
            return _after_failure(parts, lease, segment, turns[0], failure)
    return _store(parts, owner, lease, waiting, claims)


def _read(parts: Parts, shelves: Shelves, turns: list[Record]) -> list[Claim]:
    if not parts.distiller.calls_a_model:
        return parts.distiller.distil(turns, ()).claims
    if all(is_small_talk(turn.text) for turn in turns):
        return []
    tenant, known = turns[0].tenant, _related(parts, shelves, turns)
    parts.meters.add("llm_calls", tenant)
    answer = parts.distiller.distil(turns, known)
    parts.meters.add("llm_prompt_tokens", tenant, answer.prompt_tokens)
    parts.meters.add("llm_completion_tokens", tenant, answer.completion_tokens)
    parts.meters.retract(LAST_ERROR.format(tenant=tenant), PAUSE_SHOWN)
    return answer.claims


def _related(parts: Parts, shelves: Shelves, turns: list[Record]) -> list[Record]:
    """The current statements closest to any of the user's turns."""
    _, sketches = shelves.sketched(turn.id for turn in turns if turn.role == "user")
    vectors = vectors_of([s for s in sketches.values() if s.thumb], parts.encoder.dimensions)
    hits = [
        hit
        for found in distillate.nearest_statements(shelves, list(vectors), KNOWN_STATEMENTS)
        for hit in found
    ]
    ranked = dict.fromkeys(id for id, _ in sorted(hits, key=lambda hit: -hit[1]))
    records, own = shelves.get(ranked), {turn.id for turn in turns}
    return [
        record
        for id in ranked
        if (record := records.get(id))
        and not record.is_outdated(turns[-1].at)
        and not (record.sources and all(source.turn in own for source in record.sources))
    ][:KNOWN_STATEMENTS]


def _store(
    parts: Parts, owner: str, lease: Lease, waiting: list[Waiting], claims: list[Claim]
) -> None:
    encoded = parts.encoder.passages([claim.text for claim in claims])
    claims = [claim for claim in claims if encoded[claim.text]]
    with writing(parts, owner, lease) as ledger:
        ledger.encoded = encoded
        distillate.merge(ledger, [turn.turn_id for turn in waiting], claims)
        try:
            ledger.commit()
        except LeaseLost:
            # The write may have landed after its successor's. Distilling again sweeps it away.
            pipe = parts.redis.pipeline()
            parts.backlog.add_waiting(pipe, owner, waiting, parts.seconds())
            pipe.execute()
            raise

        def acknowledge(pipe: Pipeline) -> None:
            parts.backlog.clear_waiting(pipe, owner, waiting)
            parts.backlog.clear_failures(pipe, "distil", owner)

        parts.meters.save()
        lease.commit(acknowledge)
    log.info("segment_distilled", turns=len(waiting), records=len(claims))


def _after_failure(
    parts: Parts, lease: Lease, segment: Segment, turn: Record, error: DistilError
) -> None:
    """Wait and try again; in the end, park the segment. It is never taken as empty."""
    owner, settings = turn.owner.key, parts.settings
    parts.meters.add("llm_failures", turn.tenant)
    parts.meters.save()
    parts.meters.post(LAST_ERROR.format(tenant=turn.tenant), str(error), 86_400)
    log.warning("distil_failed", reason=str(error))
    if isinstance(error, ModelPaused):
        least = error.retry_after_s or 0
        failures = 1 if least else parts.backlog.count_failure("distil", "throttled", lasts_s=60)
        wait = least + backoff_s(settings.retry_s, failures)
        parts.meters.post(PAUSED, str(error), wait)
        # Status goes on saying so through the next try, which alone can tell that it is over.
        parts.meters.post(PAUSE_SHOWN, str(error), wait + 60)
        return
    failures = parts.backlog.count_failure("distil", owner)
    unusable = isinstance(error, UnusableReply)
    if failures < (TRIES_IF_UNUSABLE if unusable else TRIES):
        lease.linger(0 if unusable else backoff_s(settings.retry_s, failures))
        return
    work = Parked(
        stage="distil",
        tenant=turn.tenant,
        user_id=turn.user_id,
        reason=str(error),
        at=parts.clock(),
        retry_at=None if unusable else parts.clock() + timedelta(seconds=settings.parked_retry_s),
        waiting=tuple(segment.turns),
    )

    def park(pipe: Pipeline) -> None:
        parts.backlog.clear_waiting(pipe, owner, segment.turns)
        parts.backlog.clear_failures(pipe, "distil", owner)
        parts.parking.add(pipe, work)

    lease.commit(park)
    log.warning("segment_parked", turns=len(segment.turns), reason=str(error))
