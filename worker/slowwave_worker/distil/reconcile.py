"""The reconcile job, one for each owner: a model compares the statements that may clash.

Extraction misses a clash when it is not shown the other statement: the two were read side by side
or out of order, or one was written by hand. Those are reconciled soon, and all else once a day.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import structlog

from slowwave_worker.distil.model import compare
from slowwave_worker.distil.pairing import pairs_for
from slowwave_worker.distil.pause import pause
from slowwave_worker.distil.revise import revise
from slowwave_worker.domain import clashes
from slowwave_worker.domain.clashes import Pair
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.owner import tenant_of
from slowwave_worker.domain.record import only
from slowwave_worker.domain.ruling import Verdict
from slowwave_worker.domain.statement import Statement
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import DistilError, ModelPaused, ModelUnavailable, Unavailable
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.database import Transaction
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.job_queue import AT_ONCE, Job
from slowwave_worker.storage.redis.metrics import Metrics
from slowwave_worker.storage.redis.reconcile_queue import ReconcileQueue, Unreconciled
from slowwave_worker.storage.store import Store
from slowwave_worker.storage.unit_of_work import UnitOfWork

if TYPE_CHECKING:
    from slowwave_worker.distil.model.provider import Provider

log = structlog.get_logger()

Origin = Literal["live", "imported", "written"]

DAY_S = 86_400
# An import has drained once nothing more has come of it for this long; `flush` does not wait.
DELAYS_S: dict[Origin, float] = {"live": DAY_S, "imported": 300, "written": 5}
ROUTINE_PAIRS, URGENT_PAIRS = 8, 32  # in one call


@dataclass(frozen=True)
class Reconciler:
    queue: ReconcileQueue
    provider: Provider | None
    store: Store
    encoder: Encoder
    flags: Flags
    metrics: Metrics
    settings: Settings
    clock: Clock

    def schedule(
        self, transaction: Transaction, owner_key: str, ids: Collection[str], origin: Origin
    ) -> None:
        """Have these new statements compared with the rest."""
        if self.provider:
            due = self.clock().timestamp() + DELAYS_S[origin]
            self.queue.add(transaction, owner_key, ids, due, is_urgent=origin != "live")

    def run(self, jobs: Sequence[Job]) -> None:
        [job] = jobs
        waiting = self.queue.read(job.owner_key)
        if waiting.due is None or waiting.due > self.clock().timestamp():
            with job.lease.transaction() as transaction:
                return job.release(transaction, waiting.due)
        try:
            self._reconcile(job, waiting)
        except Unavailable:
            raise
        except DistilError as error:
            log.warning("reconcile_failed", reason=str(error))
            self._put_off(job, error)
        except Exception as error:
            log.exception("reconcile_failed")
            self._put_off(job, error)

    def _reconcile(self, job: Job, waiting: Unreconciled) -> None:
        pairs, covered = self._choose(job.owner_key, waiting)
        verdicts = []
        for space in dict.fromkeys(pair.later.space for pair in pairs):  # no prompt holds two
            in_space = [pair for pair in pairs if pair.later.space == space]
            verdicts += self._ask(tenant_of(job.owner_key), in_space)
        with self.store.writing(job.owner_key, job.lease) as work:
            if is_void := _has_been_edited(work, pairs):
                log.info("reconciling_voided")
            else:
                self._apply(work, verdicts)
                work.commit()
        with job.lease.transaction() as transaction:
            if is_void:
                job.release(transaction, AT_ONCE)
            else:
                self.queue.finish(transaction, job, waiting._replace(ids=covered))

    def _choose(self, owner_key: str, waiting: Unreconciled) -> tuple[list[Pair], list[str]]:
        """One call's pairs, and the ids that it deals with. Only an urgent pass goes on."""
        most = URGENT_PAIRS if waiting.is_urgent else ROUTINE_PAIRS
        pairs, covered = list[Pair](), list[str]()
        stored = self.store.of(owner_key)
        for id, found in pairs_for(waiting.ids, stored, self.encoder, self.clock()):
            more = clashes.likeliest([*pairs, *found], most + 1)
            if waiting.is_urgent and pairs and len(more) > most:
                break
            pairs = more[:most]
            covered.append(id)
        return pairs, covered

    def _ask(self, tenant: str, pairs: Sequence[Pair]) -> list[tuple[Pair, Verdict]]:
        if not (pairs and self.provider):
            return []
        self.metrics.add("llm_calls", tenant)
        try:
            reply = self.provider.ask(
                compare.messages(pairs), compare.SCHEMA, compare.budget(pairs)
            )
            self.metrics.add("llm_prompt_tokens", tenant, reply.prompt_tokens)
            self.metrics.add("llm_completion_tokens", tenant, reply.completion_tokens)
            return compare.verdicts(reply.text, pairs)
        except DistilError:
            self.metrics.add("llm_failures", tenant)
            raise
        finally:
            self.metrics.save()  # before `flush` returns

    def _apply(self, work: UnitOfWork, verdicts: Sequence[tuple[Pair, Verdict]]) -> None:
        now = self.clock()
        for pair, verdict in sorted(verdicts, key=lambda ruled: ruled[0].later.said_at):
            earlier, later = only(Statement, work.get(pair.ids))
            if verdict != "same_entity" and earlier.is_outdated(now):
                continue
            allowed = clashes.is_allowed(verdict, earlier, later)
            log.info("reconciled", verdict=verdict, allowed=allowed, id=earlier.id, by=later.id)
            if allowed:
                ruled = clashes.with_ruling(earlier, verdict, later, now)
                revise(work, [earlier, later], [ruled, later])
                work.commit()  # the next verdict's history is read from the store

    def _put_off(self, job: Job, error: Exception) -> None:
        """The statements stand as they are, and no one waits for the next try."""
        may_pass = isinstance(error, ModelPaused | ModelUnavailable)
        wait_s = self.settings.parked_retry_s if may_pass else DAY_S
        with job.lease.transaction() as transaction:
            if isinstance(error, ModelPaused):
                pause(transaction, self.flags, error, self.settings.retry_s)
            self.queue.put_off(transaction, job, self.clock().timestamp() + wait_s)


def _has_been_edited(work: UnitOfWork, pairs: Sequence[Pair]) -> bool:
    """Whether words that the model was shown have been forgotten or corrected since."""
    shown = {s.id: (s.text, s.entities) for pair in pairs for s in (pair.earlier, pair.later)}
    return shown != {s.id: (s.text, s.entities) for s in only(Statement, work.get(shown))}
