"""The index job: an owner's queued turns go to the store, verbatim, with no model in the way.

Each claim does one bounded step and lets go, so that nobody's import or paste holds up the rest.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import structlog
from msgspec.structs import replace

from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.ids import neighbour
from slowwave_worker.domain.record import only
from slowwave_worker.domain.retries import backoff_s
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import ALL, Encoder
from slowwave_worker.encoders.languages import LANGUAGE_COUNTERS
from slowwave_worker.errors import IN_ANOTHER_SPACE, Misconfigured, Unavailable
from slowwave_worker.ingest import history
from slowwave_worker.language import dates
from slowwave_worker.language.cues import cues
from slowwave_worker.language.english import is_english
from slowwave_worker.language.text import passage_spans, terms
from slowwave_worker.language.tokens import count_tokens
from slowwave_worker.settings import Settings
from slowwave_worker.storage.qdrant.repository import Changes, Repository
from slowwave_worker.storage.redis.database import Transaction
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.index_queue import IndexQueue, Progress, Queued
from slowwave_worker.storage.redis.job_queue import Job
from slowwave_worker.storage.redis.metrics import Metrics
from slowwave_worker.storage.redis.parking import Parked, Parking
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.store import Store

log = structlog.get_logger()

STEP_TURNS = 256
STEP_BYTES = 200_000
STEP_TOKENS = 9_000  # by `count_tokens`: about half a second of embedding
TRIES_AS_A_BATCH = 3
TRIES = 6
IMPORT_THRESHOLD_TURNS = 100
IMPORTS_WAITED_FOR = 8  # of its own size, so that a small one is not held up by a huge one
SLOWEST_TURN_S = 0.02  # a step that was slower says little about the rest


@dataclass(frozen=True)
class Indexer:
    queue: IndexQueue
    distil_queue: DistilQueue
    store: Store
    encoder: Encoder
    sessions: Sessions
    parking: Parking
    metrics: Metrics
    settings: Settings
    clock: Clock

    def run(self, jobs: Sequence[Job]) -> None:
        [job] = jobs
        progress = self.queue.progress(job.owner_key)
        try:
            self._count_uses(job)
            self._step(job, progress)
        except Unavailable, Misconfigured:
            raise
        except Exception as error:
            log.exception("indexing_failed")
            self._after_failure(job, progress, f"indexing failed ({type(error).__name__})")

    def _step(self, job: Job, progress: Progress) -> None:
        # After repeated failures, go one at a time to find the turn at fault.
        most = 1 if progress.suspects else STEP_TURNS
        items = self.queue.peek(job.owner_key, most, STEP_BYTES)
        items = items[: _fitting([item.turn.text for item in items])]
        stored = self.store.of(job.owner_key)
        if strays := history.in_the_wrong_space(stored, [item.turn for item in items]):
            self._park_strays(job, [item for item in items if item.turn in strays])
            return
        found = history.look_up(stored, items)
        doubtful = history.first_in_doubt(items, found)
        if doubtful == 0:
            self._drop_repeats(job, stored, items[0])
        else:
            self._index(job, items[:doubtful], found, progress)

    def _park_strays(self, job: Job, strays: Sequence[Queued]) -> None:
        """Redis had let their sessions go, so publishing could not refuse them."""
        with job.lease.transaction() as transaction:
            self.queue.remove(transaction, job.owner_key, [item.turn.id for item in strays])
            for item in strays:
                self._park(transaction, item, f"space: {IN_ANOTHER_SPACE}")
                self.sessions.expire(transaction, job.owner_key, item.turn.session_id)
            self.queue.release(transaction, job)

    def _drop_repeats(self, job: Job, stored: Repository, first: Queued) -> None:
        # Under the write lease, so that an erasure cannot pass between the look and the queue.
        with self.store.writing(job.owner_key, job.lease):
            repeats, follows = history.realign(stored, first)
            # The buffer must hold the stored turns: they may have been, or may yet be, forgotten.
            self.sessions.replace_in_buffers(repeats)
            changed = [id for id in {first.turn.id, *follows} if id not in repeats]
            kept = [
                replace(
                    i, turn=replace(i.turn, follows=follows.get(i.turn.id, i.turn.follows)), sent=()
                )
                for i in self.queue.get(job.owner_key, changed)
            ]
            with job.lease.transaction() as transaction:
                self.queue.remove(transaction, job.owner_key, repeats)
                self.queue.put(transaction, job.owner_key, kept)
                self.queue.release(transaction, job)

    def _index(
        self, job: Job, items: list[Queued], found: Sequence[history.Earlier], progress: Progress
    ) -> None:
        start = time.monotonic()
        # For each item, the stored turn, or else the first in this batch, that has its message id.
        by_message = {history.message_key(turn): turn for turn in found}
        firsts = [by_message.setdefault(history.message_key(i.turn), i.turn) for i in items]
        pairs = list(zip(items, firsts, strict=True))
        new = [item.turn for item, first in pairs if first is item.turn]
        repeats = {item.turn.id: first for item, first in pairs if first is not item.turn}
        # An item may be stored already, by a try that died before it could say so.
        indexed = only(Turn, (first for item, first in pairs if first.id == item.turn.id))
        conflicts = [
            item
            for item, first in pairs
            if isinstance(first, Turn)
            and first.fingerprint not in (item.turn.fingerprint, *item.aliases)
        ]

        new, which = _annotated(self.store.of(job.owner_key), new), ALL
        if len(new) == 1 and _is_too_long_for_a_step(new[0].text):
            if self._store_further_passages(job, new[0], progress):
                return
            which = slice(1)
        passages = self.encoder.passages([turn.text for turn in new], which)
        if new or repeats:
            with self.store.writing(job.owner_key, job.lease) as work:
                work.passages = passages
                work.put(*new)
                work.commit()
                if repeats:
                    work.write_again([turn for turn in indexed if turn.id in repeats])
                    latest = work.stored.get_stored(turn.id for turn in repeats.values())
                    self.sessions.replace_in_buffers(
                        {id: latest.get(turn.id, turn) for id, turn in repeats.items()}
                    )
        with job.lease.transaction() as transaction:
            self.queue.remove(transaction, job.owner_key, [item.turn.id for item in items])
            if progress.suspects > 1:
                self.queue.set_progress(
                    transaction, job.owner_key, Progress(suspects=progress.suspects - 1)
                )
            import_ends = self._import_ends(job, items, took_s=time.monotonic() - start)
            self.distil_queue.add(transaction, indexed, not_before=import_ends)
            for item in conflicts:
                self._park(transaction, item, "its id is already in use, with other content")
            self.queue.release(transaction, job)

        for turn in new:
            self.metrics.observe("index_lag", max(0, self.clock().timestamp() - turn.arrived))
            if turn.role == "user" and (english := is_english(turn.text)) is not None:
                self.metrics.add(LANGUAGE_COUNTERS[english], turn.tenant)
        if items:
            request_ids = list(dict.fromkeys(item.request_id for item in items))
            log.info("turns_indexed", turns=len(new), request_ids=request_ids)

    def _store_further_passages(self, job: Job, turn: Turn, progress: Progress) -> bool:
        """Store some of a long turn's passages, if any but its first are left. Says if so."""
        start = progress.next_passage if progress.turn_id == turn.id else 1
        if not (left := [turn.text[slice(*span)] for span in passage_spans(turn.text)[start:]]):
            return False
        end = start + _fitting(left)
        passages = self.encoder.passages([turn.text], slice(start, end))[turn.text]
        if passages:
            with self.store.writing(job.owner_key, job.lease) as work:
                work.apply(Changes(written=[(turn, passages)]))
        with job.lease.transaction() as transaction:
            reached = replace(progress, turn_id=turn.id, next_passage=end)
            self.queue.set_progress(transaction, job.owner_key, reached)
            self.queue.release(transaction, job)
        return True

    def _import_ends(self, job: Job, batch: Sequence[Queued], took_s: float) -> float:
        """The rules distiller needs the same cores, and an import should be recallable first."""
        if self.settings.calls_a_model or not batch:
            return 0
        queued = self.queue.size(job.owner_key)
        if queued.owners_turns < IMPORT_THRESHOLD_TURNS:
            return 0
        left = min(queued.turns, IMPORTS_WAITED_FOR * queued.owners_turns) - len(batch)
        return self.clock().timestamp() + left * min(took_s / len(batch), SLOWEST_TURN_S)

    def _count_uses(self, job: Job) -> None:
        if not (uses := self.queue.uses(job.owner_key)):
            return
        with self.store.writing(job.owner_key, job.lease) as work:
            work.get(use.record_id for use in uses)  # in one round trip
            for use in uses:
                for record in work.get([use.record_id]):
                    work.put(lifecycle.use(record, use.asker, datetime.fromtimestamp(use.at, UTC)))
            work.commit(durably=False)
        with job.lease.transaction() as transaction:
            self.queue.remove_uses(transaction, job.owner_key, uses)

    def _after_failure(self, job: Job, progress: Progress, reason: str) -> None:
        """Try again; in the end park the first turn, so that those behind it can go on."""
        failures = progress.failures + 1
        with job.lease.transaction() as transaction:
            if failures < TRIES:
                suspects = progress.suspects
                if failures == TRIES_AS_A_BATCH and not suspects:
                    suspects = min(self.queue.size(job.owner_key).owners_turns, STEP_TURNS)
                failed = replace(progress, failures=failures, suspects=suspects)
                self.queue.set_progress(transaction, job.owner_key, failed)
                job.postpone(transaction, backoff_s(self.settings.retry_s / 4, failures))
                return
            retry_at = self.clock() + timedelta(seconds=self.settings.parked_retry_s)
            first = self.queue.peek(job.owner_key, 1, STEP_BYTES)
            self.queue.withdraw(transaction, job.owner_key, [item.turn.id for item in first])
            for item in first:
                self._park(transaction, item, reason, retry_at)
            job.postpone(transaction, 0)

    def _park(
        self, transaction: Transaction, item: Queued, reason: str, retry_at: datetime | None = None
    ) -> None:
        work = Parked(
            stage="index",
            tenant=item.turn.tenant,
            user_id=item.turn.user_id,
            reason=reason,
            at=self.clock(),
            retry_at=retry_at,
            queued=(item,),
        )
        self.parking.add(transaction, work)
        log.warning("turn_parked", reason=reason, request_id=item.request_id)


def _cost(text: str) -> int:
    return count_tokens(text[: 4 * STEP_TOKENS + 1])


def _is_too_long_for_a_step(text: str) -> bool:
    return _cost(text) > STEP_TOKENS


def _fitting(texts: Sequence[str]) -> int:
    """How many of the texts one step takes: at least one."""
    totals = enumerate(accumulate(map(_cost, texts)))
    return next((max(place, 1) for place, total in totals if total > STEP_TOKENS), len(texts))


def _annotated(stored: Repository, turns: Sequence[Turn]) -> list[Turn]:
    """The turns with their dates resolved and their cues read."""
    previous_ids = [neighbour(turn.id, -1) for turn in turns]
    near = {turn.id: turn for turn in turns}
    earlier = stored.get(id for id in previous_ids if id not in near).values()
    near |= {turn.id: turn for turn in only(Turn, earlier)}
    speakers = terms(" ".join({turn.name or "" for turn in near.values()}))

    def annotated(turn: Turn, previous: Turn | None) -> Turn:
        has_dates = turn.role == "user" and not turn.undated
        return replace(
            turn,
            cues=cues(turn.text, previous.text if previous else "", speakers),
            happened=dates.periods(turn.text, turn.at.date()) if has_dates else (),
        )

    return list(map(annotated, turns, map(near.get, previous_ids), strict=True))
