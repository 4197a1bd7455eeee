"""The distil job, one for each session. It takes the session's segments through these states:

    ready ──▶ extracting ──▶ extracted ──▶ committed
      ▲           │            │    ▲
      ├───────────┘            └────┘  the commit failed: try again from the saved answer
      │  the model failed      │
      └────────────────────────┘  words that it was shown were forgotten (`DistilQueue.void`)

A step that keeps failing parks the segment as it stands. Each state is saved in Redis before the
next step begins, so whoever claims the job next goes on from there, and an answer is paid for
once. Extracting holds only the job's lease; the commit alone takes the owner's.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import timedelta

import structlog
from msgspec.structs import replace

from slowwave_worker.distil.extract import Extractor
from slowwave_worker.distil.link import link_later_words
from slowwave_worker.distil.merge import merge, texts_of
from slowwave_worker.distil.pause import pause
from slowwave_worker.distil.reconcile import Origin, Reconciler
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.owner import tenant_of
from slowwave_worker.domain.retries import backoff_s
from slowwave_worker.domain.segment import Segment, due_turns, is_live
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import (
    Busy,
    CommitFailed,
    Contended,
    DistilError,
    LeaseLost,
    ModelPaused,
    SlowwaveError,
    Unavailable,
    UnusableReply,
)
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.database import Transaction
from slowwave_worker.storage.redis.distil_queue import DistilQueue, SessionWork
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.job_queue import AT_ONCE, Job
from slowwave_worker.storage.redis.parking import Parked, Parking
from slowwave_worker.storage.store import Store

log = structlog.get_logger()

SEGMENTS_PER_FREE_COMMIT = 16  # without a model, the commit is most of a segment's cost
TRIES, TRIES_IF_UNUSABLE = 5, 3
ERROR_SHOWN_S = 86_400
REDIS_POLL_S = 0.2


@dataclass(frozen=True)
class Distillation:
    queue: DistilQueue
    extractor: Extractor
    reconciler: Reconciler
    store: Store
    encoder: Encoder
    parking: Parking
    flags: Flags
    settings: Settings
    clock: Clock

    @property
    def jobs_per_claim(self) -> int:
        return 1 if self.settings.calls_a_model else SEGMENTS_PER_FREE_COMMIT

    def run(self, jobs: Sequence[Job]) -> None:
        """Move on the next segment of each of one owner's sessions."""
        by_space: dict[str | None, dict[Job, Segment]] = defaultdict(dict)
        for job, work in zip(jobs, self.queue.read([job.id for job in jobs]), strict=True):
            segment = work.segment or self._cut(job, work, self.jobs_per_claim // len(jobs))
            if segment and segment.state != "extracted":
                segment = self._extract(job, segment, work)
            if segment and segment.failures:
                self._commit({job: segment})  # alone, so that it takes no other down with it
            elif segment:
                by_space[segment.space][job] = segment
        for together in by_space.values():
            self._commit(together)

    def _cut(self, job: Job, work: SessionWork, most: int) -> Segment | None:
        """→ ready, if the session's waiting turns make a segment yet."""
        now = self.clock().timestamp()
        turns, due = due_turns(work.waiting, self.settings, work.flushed, now, most)
        if turns:
            return Segment(turns)
        with job.lease.transaction() as transaction:
            job.release(transaction, due)
        return None

    def _extract(self, job: Job, segment: Segment, read: SessionWork) -> Segment | None:
        """ready → extracting → extracted."""
        shown = self.extractor.gather(job.owner_key, segment)
        segment = replace(segment, state="extracting", shown=shown.ids)
        if shown.turns:
            segment = replace(segment, user_id=shown.turns[0].user_id, space=shown.turns[0].space)
        try:
            with job.lease.transaction() as transaction:
                self.queue.expect_no_edit_since(transaction, job, read)
                self.queue.save(transaction, job, segment)
        except Contended:  # what was gathered may hold words that have been forgotten since
            with job.lease.transaction() as transaction:
                job.release(transaction, AT_ONCE)
            return None

        try:
            with self._awaiting_model(tenant_of(job.owner_key)):
                extraction = self.extractor.extract(shown)
        except DistilError as error:
            self._fail(job, replace(segment, state="ready", shown=frozenset()), error)
            return None
        segment = replace(segment, state="extracted", extraction=extraction, failures=0)
        self._save_answer(job, segment)
        return segment

    def _awaiting_model(self, tenant: str) -> AbstractContextManager[None]:
        """So that status can tell of a model that hangs, minutes before the call times out."""
        if not self.settings.calls_a_model:
            return nullcontext()
        since = str(self.clock().timestamp())
        flag = self.flags.unanswered_since(tenant)
        return flag.while_running(since, self.settings.longest_wait_for_model_s)

    def _save_answer(self, job: Job, segment: Segment) -> None:
        """It has been paid for, so wait for a Redis that is restarting."""
        give_up = time.monotonic() + self.settings.lease_s
        while True:
            try:
                with job.lease.transaction() as transaction:
                    return self.queue.save(transaction, job, segment)
            except Unavailable as error:
                if isinstance(error, LeaseLost) or time.monotonic() > give_up:
                    raise
                time.sleep(REDIS_POLL_S)

    def _commit(self, segments: Mapping[Job, Segment]) -> None:
        """extracted → committed, for segments of one space."""
        owner_key, space = next((job.owner_key, each.space) for job, each in segments.items())
        try:
            passages = self.encoder.passages(texts_of(segments.values()))
            with self.store.writing(owner_key) as owners_work:
                work = owners_work.within(space)
                with work.lease.transaction() as transaction:
                    self._expect_leases(transaction, segments)
                work.passages = passages
                said = merge(work, list(segments.values()), self.encoder.scale)
                work.commit()
                if not self.settings.calls_a_model:
                    read = [turn.turn_id for segment in segments.values() for turn in segment.turns]
                    link_later_words(work, read, self.encoder)
                    work.commit()
                with work.lease.transaction() as transaction:
                    self._expect_leases(transaction, segments)
                    for job, segment in segments.items():
                        self.queue.finish(transaction, job, segment)
                        self.queue.rejections.add(transaction, owner_key, segment, self.clock())
                    live = all(is_live(segment.turns[-1]) for segment in segments.values())
                    origin: Origin = "live" if live else "imported"
                    self.reconciler.schedule(transaction, owner_key, said, origin)
                    self._clear_errors(transaction, tenant_of(owner_key), segments.values())
        except LeaseLost, Busy:
            raise
        except Exception as error:
            if isinstance(error, Unavailable) and not self.settings.calls_a_model:
                raise  # nothing was paid for, so there is no hurry to say so
            log.exception("commit_failed")
            cause = str(error) if isinstance(error, SlowwaveError) else type(error).__name__
            for job, segment in segments.items():
                self._fail(job, segment, CommitFailed(f"the answer could not be stored: {cause}"))
            return
        log.info("segments_distilled", segments=len(segments))

    def _clear_errors(
        self, transaction: Transaction, tenant: str, committed: Iterable[Segment]
    ) -> None:
        """Only an answer shows that the model works again."""
        if any(each.extraction and not each.extraction.skipped for each in committed):
            self.flags.last_distil_error(tenant).clear_in(transaction)
            self.flags.model_pause_reason.clear_in(transaction)

    @staticmethod
    def _expect_leases(transaction: Transaction, jobs: Iterable[Job]) -> None:
        for job in jobs:
            job.lease.guard(transaction)

    def _fail(self, job: Job, segment: Segment, error: DistilError) -> None:
        """Wait and try again; in the end → parked. A failure is never taken as an empty answer."""
        log.warning("distil_failed", reason=str(error))
        is_unusable = isinstance(error, UnusableReply)
        if not isinstance(error, ModelPaused):  # no fault of this segment's
            segment = replace(segment, failures=segment.failures + 1)
        with job.lease.transaction() as transaction:
            last_error = self.flags.last_distil_error(tenant_of(job.owner_key))
            last_error.set_in(transaction, str(error), ERROR_SHOWN_S)
            if segment.failures >= (TRIES_IF_UNUSABLE if is_unusable else TRIES):
                return self._park(transaction, job, segment, error)
            self.queue.save(transaction, job, segment)
            if isinstance(error, ModelPaused):
                pause(transaction, self.flags, error, self.settings.retry_s)
            at_once = is_unusable or isinstance(error, ModelPaused)
            delay_s = 0 if at_once else backoff_s(self.settings.retry_s, segment.failures)
            return job.postpone(transaction, delay_s)

    def _park(
        self, transaction: Transaction, job: Job, segment: Segment, error: DistilError
    ) -> None:
        """The session's later segments go on. One that met an outage comes back by itself."""
        retry_at = self.clock() + timedelta(seconds=self.settings.parked_retry_s)
        work = Parked(
            stage="distil",
            tenant=tenant_of(job.owner_key),
            user_id=segment.user_id,
            reason=str(error),
            at=self.clock(),
            retry_at=None if isinstance(error, UnusableReply) else retry_at,
            segment=replace(segment, failures=0),
        )
        self.parking.add(transaction, work)
        self.queue.finish(transaction, job, segment)
        log.warning("segment_parked", turns=len(segment.turns), reason=str(error))
