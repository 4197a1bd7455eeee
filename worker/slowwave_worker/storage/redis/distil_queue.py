"""What waits for each session's distil job: its indexed turns, and the segment under way."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple
from uuid import uuid4

import msgspec

from slowwave_worker.domain.ids import digest
from slowwave_worker.domain.owner import tenant_of
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.segment import Segment, Waiting, next_cut, priority
from slowwave_worker.domain.turn import Turn
from slowwave_worker.storage.redis.database import Database, Transaction, encode
from slowwave_worker.storage.redis.job_queue import AT_ONCE, Job, JobQueue, owner_of
from slowwave_worker.storage.redis.pending import Pending
from slowwave_worker.storage.redis.rejections import RejectionLog

TURNS_READ = 600
MARK_LIFETIME_S = 86_400

decode_waiting = msgspec.json.Decoder(Waiting).decode
decode_segment = msgspec.json.Decoder(Segment).decode


class SessionWork(NamedTuple):
    waiting: list[Waiting]  # the oldest, those of `segment` among them
    segment: Segment | None
    flushed: float
    last_edit: str | None


def _waiting(job_id: str) -> str:
    return f"slowwave:to-distil:{job_id}"


def _job_ids(scope: str) -> str:
    return f"slowwave:distil-jobs:{scope}"


def _segments(owner_key: str) -> str:
    return f"slowwave:segments:{owner_key}"


def _flushed(owner_key: str) -> str:
    return f"slowwave:flushed:{owner_key}"


def _last_edit(owner_key: str) -> str:
    return f"slowwave:last-edit:{owner_key}"


def session_job_id(owner_key: str, session_id: str) -> str:
    return f"{owner_key}/{digest(session_id, size=8)}"


class DistilQueue:
    def __init__(self, database: Database, jobs: JobQueue, policy: Policy) -> None:
        self._database = database
        self._policy = policy
        self.jobs = jobs
        self.pending = Pending(database, "undistilled")
        self.rejections = RejectionLog(database)

    def add(
        self, transaction: Transaction, turns: Iterable[Turn], *, not_before: float = AT_ONCE
    ) -> None:
        """Queue newly indexed turns, each session's for when they make a segment."""
        sessions = _by_session(turns)
        for (job_id, new), work in zip(sessions.items(), self.read(list(sessions)), strict=True):
            due = next_cut([*work.waiting, *new], self._policy, work.flushed).due
            self.put(transaction, job_id, new, max(due, not_before))

    def add_again(self, transaction: Transaction, turns: Sequence[Turn], now: float) -> None:
        """Queue stored turns of one owner, to be distilled at once."""
        for job_id, again in _by_session(turns).items():
            self.put(transaction, job_id, again, since=now)
        if turns:
            self._mark_flushed(transaction, turns[0].owner.key, now)

    def resume(self, transaction: Transaction, owner_key: str, cut: Segment, now: float) -> None:
        """Queue a segment that was parked, as a job of its own: its session has moved on."""
        job_id = f"{owner_key}/{uuid4().hex}"
        self.put(transaction, job_id, cut.turns, since=now)
        transaction.add("HSET", _segments(owner_key), job_id, encode(cut))

    def put(
        self,
        transaction: Transaction,
        job_id: str,
        turns: Sequence[Waiting],
        due: float = AT_ONCE,
        since: float | None = None,
    ) -> None:
        owner_key = owner_of(job_id)
        scored = (part for turn in turns for part in (turn.arrived, encode(turn)))
        transaction.add_many(["ZADD", _waiting(job_id)], scored)
        self.pending.add(transaction, owner_key, {t.turn_id: since or t.arrived for t in turns})
        for scope in (owner_key, tenant_of(owner_key)):
            transaction.add("SADD", _job_ids(scope), job_id)
        self.jobs.schedule(transaction, job_id, due, priority(turns[-1]))

    def read(self, job_ids: Sequence[str]) -> list[SessionWork]:
        answers = self._database.read_many(
            command
            for id in job_ids
            for command in (
                ("MGET", _flushed(owner_of(id)), _last_edit(owner_of(id))),
                ("HGET", _segments(owner_of(id)), id),
                ("ZRANGE", _waiting(id), 0, TURNS_READ - 1),
            )
        )
        return [
            SessionWork(
                [decode_waiting(turn) for turn in waiting],
                decode_segment(segment) if segment else None,
                float(flushed or 0),
                last_edit,
            )
            for (flushed, last_edit), segment, waiting in zip(
                answers[0::3], answers[1::3], answers[2::3], strict=True
            )
        ]

    def save(self, transaction: Transaction, job: Job, segment: Segment) -> None:
        transaction.add("HSET", _segments(job.owner_key), job.id, encode(segment))

    def expect_no_edit_since(self, transaction: Transaction, job: Job, read: SessionWork) -> None:
        transaction.expect(["GET", _last_edit(job.owner_key)], read.last_edit)

    def finish(self, transaction: Transaction, job: Job, segment: Segment) -> None:
        """Take the segment's turns off the queue, and release the job for its session's next."""
        transaction.add_many(["ZREM", _waiting(job.id)], map(encode, segment.turns))
        self.pending.remove(transaction, job.owner_key, [turn.turn_id for turn in segment.turns])
        transaction.add("HDEL", _segments(job.owner_key), job.id)
        for scope in (job.owner_key, tenant_of(job.owner_key)):
            transaction.add("unless_exists", _waiting(job.id), "SREM", _job_ids(scope), job.id)
        job.release_while_any(transaction, _waiting(job.id))

    def flush(self, scope: str, up_to: float) -> None:
        """Let the turns that had arrived by then wait no longer for their segments to fill."""
        job_ids = self._database.read("SMEMBERS", _job_ids(scope))
        with self._database.transaction() as transaction:
            for owner_key in set(map(owner_of, job_ids)):
                self._mark_flushed(transaction, owner_key, up_to)
            for job_id in job_ids:
                self.jobs.hurry(transaction, job_id)

    @staticmethod
    def _mark_flushed(transaction: Transaction, owner_key: str, up_to: float) -> None:
        transaction.add("raise_mark", _flushed(owner_key), up_to, MARK_LIFETIME_S)

    def void(self, owner_key: str, record_ids: Collection[str]) -> None:
        """Throw away every answer, saved or in flight, whose distiller was shown these records."""
        # First, so that a job which has read them, and has not yet said so, reads again.
        self._database.run("SET", _last_edit(owner_key), uuid4().hex, "EX", MARK_LIFETIME_S)
        with self._database.transaction() as transaction:
            for job_id, entry in self._database.read("HGETALL", _segments(owner_key)).items():
                if not decode_segment(entry).shown.isdisjoint(record_ids):
                    transaction.add("HDEL", _segments(owner_key), job_id)
                    self.jobs.revoke(transaction, job_id)
            self.rejections.void(transaction, owner_key, record_ids)

    def erase(self, transaction: Transaction, owner_key: str) -> None:
        job_ids = self._database.read("SMEMBERS", _job_ids(owner_key))
        for job_id in job_ids:
            transaction.add("DEL", _waiting(job_id))
            self.jobs.revoke(transaction, job_id)
            self.jobs.hurry(transaction, job_id)  # whoever claims it finds it empty, and ends it
        transaction.add_many(["SREM", _job_ids(tenant_of(owner_key))], job_ids)
        self.pending.remove(transaction, owner_key, self.pending.all(owner_key))
        self.rejections.erase(transaction, owner_key)
        transaction.add("DEL", _job_ids(owner_key), _segments(owner_key), _flushed(owner_key))


def _by_session(turns: Iterable[Turn]) -> dict[str, list[Waiting]]:
    sessions: dict[str, list[Waiting]] = defaultdict(list)
    for turn in turns:
        sessions[session_job_id(turn.owner.key, turn.session_id)].append(Waiting.of(turn))
    return sessions
