"""The index job: queued turns go to the store, verbatim, with no model in the way."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import structlog
from msgspec.structs import replace
from redis.client import Pipeline

from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.ids import neighbour
from slowwave_worker.domain.record import Record
from slowwave_worker.ingest import resend
from slowwave_worker.language import dates
from slowwave_worker.language.cues import cues
from slowwave_worker.language.text import terms
from slowwave_worker.parts import Parts
from slowwave_worker.storage.ledger import writing
from slowwave_worker.storage.qdrant.points import (
    TURNS,
    Shelf,
    from_turn,
    in_session,
    with_fingerprint,
)
from slowwave_worker.storage.qdrant.repository import Shelves
from slowwave_worker.storage.redis.backlog import Queued, as_waiting
from slowwave_worker.storage.redis.leases import Lease
from slowwave_worker.storage.redis.parking import Parked

log = structlog.get_logger()

BATCH_TURNS = 256
BATCH_CHARS = 40_000
TRIES_AS_A_BATCH = 3
TRIES = 6
EVER_STORED: tuple[Shelf, ...] = (*TURNS, "forgotten")


def index(parts: Parts, owner: str, lease: Lease) -> None:
    """Index one batch of the owner's turns, and count any uses."""
    _count_uses(parts, owner, lease)
    # After repeated failures, go one at a time to find the turn at fault.
    alone = parts.backlog.failures("index", owner) >= TRIES_AS_A_BATCH
    items = parts.backlog.peek(owner, 1 if alone else BATCH_TURNS)
    sizes = accumulate((len(item.turn.text) for item in items), initial=0)
    items = [item for item, before in zip(items, sizes, strict=False) if before < BATCH_CHARS]
    if items:
        _index(parts, owner, lease, items)


def next_due(parts: Parts, owner: str) -> float | None:
    return parts.seconds() if parts.backlog.has_index_work(owner) else None


def _index(parts: Parts, owner: str, lease: Lease, items: list[Queued]) -> None:
    shelves = parts.store.of(owner)
    labels = [from_turn(*item.turn.own_id) for item in items]
    labels += [with_fingerprint(item.turn) for item in items if item.opening]
    stored = [record for record in shelves.find(labels, EVER_STORED) if record.kind == "turn"]
    by_own_id = {record.own_id: record for record in stored}

    familiar = {with_fingerprint(record) for record in stored}
    for place, item in enumerate(items):
        if item.opening and with_fingerprint(item.turn) in familiar:
            history = parts.backlog.peek(owner, place + item.opening)[place:]
            if again := _sent_again(parts, shelves, history):
                if place == 0:
                    lease.commit(lambda pipe: parts.backlog.dequeue(pipe, owner, again))
                    return
                items = items[:place]
                break

    # The stored turn, or else the first in this batch, that has each item's id.
    firsts = [(item, by_own_id.setdefault(item.turn.own_id, item.turn)) for item in items]
    new = [first for item, first in firsts if first is item.turn]
    # Its own may be stored already, by a try that died before it could say so.
    own = [first for item, first in firsts if first.id == item.turn.id and not first.forgotten]
    conflicts = [
        item
        for item, first in firsts
        if first.fingerprint != item.turn.fingerprint and not first.forgotten
    ]

    new = _annotated(shelves, new)
    encoded = parts.encoder.passages([turn.text for turn in new])
    with writing(parts, owner, lease) as ledger:
        ledger.encoded = encoded
        ledger.put(*new)
        ledger.commit()
        parts.sessions.swap(
            {item.turn.id: first for item, first in firsts if first is not item.turn}
        )

        def acknowledge(pipe: Pipeline) -> None:
            parts.backlog.dequeue(pipe, owner, items)
            parts.backlog.clear_failures(pipe, "index", owner)
            parts.backlog.add_waiting(pipe, owner, [*map(as_waiting, own)], parts.seconds())
            for item in conflicts:
                _park(parts, pipe, item, "its id is already in use, with other content")

        lease.commit(acknowledge)

    for turn in new:
        parts.meters.observe("index_lag", max(0, parts.seconds() - turn.arrived))
    request_ids = list(dict.fromkeys(item.request_id for item in items))
    log.info("turns_indexed", turns=len(new), request_ids=request_ids)
    parts.wake("distil")


def _sent_again(parts: Parts, shelves: Shelves, history: Sequence[Queued]) -> Sequence[Queued]:
    """The leading items that repeat a run of their session as the store has it."""
    sent = [item.turn for item in history]
    own = {turn.id for turn in sent}
    session = shelves.find([in_session(sent[0].sources[0].session_id)], EVER_STORED)
    turns = [turn for turn in session if turn.kind == "turn" and turn.id not in own]
    turns.sort(key=lambda turn: (turn.arrived, turn.id))
    again = resend.repeated_run([t.fingerprint for t in turns], [t.fingerprint for t in sent])
    # The buffer must hold the stored turns: they may have been, or may yet be, forgotten.
    parts.sessions.swap({turn.id: turns[at] for at, turn in zip(again, sent, strict=False)})
    return history[: len(again)]


def _annotated(shelves: Shelves, turns: list[Record]) -> list[Record]:
    """The turns with their dates resolved and their cues read."""
    before = {turn.id: neighbour(turn.id, -1) for turn in turns}
    near = {turn.id: turn for turn in turns}
    near |= shelves.get(id for id in before.values() if id not in near)
    speakers = terms(" ".join({turn.name or "" for turn in near.values()}))
    return [
        replace(
            turn,
            cues=cues(turn.text, previous.text if previous else "", speakers),
            happened=dates.periods(turn.text, turn.at.date())
            if turn.role == "user" and not turn.undated
            else (),
        )
        for turn in turns
        for previous in [near.get(before[turn.id])]
    ]


def _count_uses(parts: Parts, owner: str, lease: Lease) -> None:
    if not (uses := parts.backlog.uses(owner)):
        return
    with writing(parts, owner, lease) as ledger:
        ledger.get(use.record_id for use in uses)
        for use in uses:
            for record in ledger.get([use.record_id]):
                ledger.put(lifecycle.use(record, use.asker, datetime.fromtimestamp(use.at, UTC)))
        ledger.commit(durably=False)
        lease.commit(lambda pipe: parts.backlog.clear_uses(pipe, owner, uses))


def _park(
    parts: Parts, pipe: Pipeline, item: Queued, reason: str, retry_at: datetime | None = None
) -> None:
    tenant, user_id = item.turn.owner
    work = Parked(
        stage="index",
        tenant=tenant,
        user_id=user_id,
        reason=reason,
        at=parts.clock(),
        retry_at=retry_at,
        queued=(replace(item, opening=0),),
    )
    parts.parking.add(pipe, work)
    log.warning("turn_parked", reason=reason, request_id=item.request_id)


def give_up_on_first(parts: Parts, owner: str, lease: Lease, reason: str) -> None:
    """Park the turn that keeps failing, so that those behind it can go on."""
    retry_at = parts.clock() + timedelta(seconds=parts.settings.parked_retry_s)

    def step(pipe: Pipeline) -> None:
        parts.backlog.clear_failures(pipe, "index", owner)
        for item in parts.backlog.peek(owner, 1):
            parts.backlog.dequeue(pipe, owner, [item])
            _park(parts, pipe, item, reason, retry_at)

    lease.commit(step)
