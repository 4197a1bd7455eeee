"""The sweep: stores what time has done to the records that are due."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import structlog

from slowwave.replies import SweepChange, Swept
from slowwave.requests import Sweep
from slowwave_worker.batching import batched
from slowwave_worker.distil.revise import revise
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.ids import digest
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.errors import Unavailable
from slowwave_worker.language.text import STEMMER_VERSION
from slowwave_worker.storage.qdrant.repository import Changes
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.metrics import Metrics
from slowwave_worker.storage.store import Store

log = structlog.get_logger()

BATCH = 500
LISTED_CHANGES = 100
TIMING_RULES = {
    "working_hours", "decay_days", "full_access_uses", "full_references", "promotion_days",
    "promotion_threshold", "pattern_sessions", "type_bonus", "dormant_strength",
    "lasting_importance", "retention_days",
}  # fmt: skip


class Advanced(NamedTuple):
    kept: list[Record]  # as they stand now
    expired: list[Record]
    changes: list[SweepChange]


def _indexing_rules(policy: Policy) -> str:
    """Each record stores when it is next due and its terms, which follow from these."""
    return digest(policy.model_dump_json(include=TIMING_RULES), STEMMER_VERSION)


@dataclass(frozen=True)
class Sweeper:
    store: Store
    flags: Flags
    metrics: Metrics
    policy: Policy
    clock: Clock

    def sweep(self, tenant: str | None, request: Sweep) -> Swept:
        """One user's records or one tenant's; with no tenant, everyone's, as beat asks."""
        now, rules = request.now or self.clock(), _indexing_rules(self.policy)
        stored_rules = self.flags.indexing_rules.get()
        # After a change of settings the stored due times are wrong, so every record is looked at.
        is_stale = rules != (stored_rules or _indexing_rules(Policy()))
        if tenant and request.user_id:
            owner_keys = [Owner(tenant, request.user_id).key]
        elif is_stale:
            owner_keys = [owner.key for owner in self.store.owners(tenant)]
        else:
            owner_keys = self.store.owner_keys_due(tenant, now)

        if tenant is None and (late := self.store.erase_late_writes()):
            log.warning("late_writes_erased", users=late)
            self.flags.needs_compaction.set("erasure")

        counts, listed = Counter[str](), list[SweepChange]()
        for owner_key in owner_keys:
            try:
                for change in self._changes(owner_key, now, request.dry_run, is_stale):
                    counts[change.change] += 1
                    listed += [change][: LISTED_CHANGES - len(listed)]
            except Unavailable:
                raise
            except Exception:
                log.exception("sweep_failed", owner=owner_key)
                counts["failed"] += 1
        if not request.dry_run:
            self._record(counts, now)
            if tenant is None and stored_rules != rules:
                self.flags.indexing_rules.set(rules)
        return Swept(**counts, dry_run=request.dry_run, changes=listed)

    def _changes(
        self, owner_key: str, now: datetime, dry_run: bool, is_stale: bool
    ) -> Iterator[SweepChange]:
        stored = self.store.of(owner_key)
        for batch in batched(stored.records() if is_stale else stored.due(now), BATCH):
            if dry_run:
                yield from self._advance(batch, now).changes
            else:
                yield from self._store(owner_key, [record.id for record in batch], now, is_stale)

    def _advance(self, records: Iterable[Record], now: datetime) -> Advanced:
        kept, expired, changes = [], [], []
        for record in records:
            after = lifecycle.advance(record, self.policy, now)
            if lifecycle.has_come(lifecycle.expires_at(after, self.policy), now):
                expired.append(record)
                steps = ["deleted"]
            else:
                kept.append(after)
                steps = lifecycle.changes(record, after)
            changes += [SweepChange(memory_id=record.id, change=step) for step in steps]
        return Advanced(kept, expired, changes)

    def _store(
        self, owner_key: str, ids: Sequence[str], now: datetime, is_stale: bool
    ) -> list[SweepChange]:
        with self.store.writing(owner_key) as work:
            records = work.get(ids)
            if is_stale:
                work.apply(Changes(updated=records), durably=False)
            kept, expired, changes = self._advance(records, now)
            work.put(*kept)
            # Expired notes may have superseded others; those must not point at nothing.
            revise(work, only(Statement, expired), [])
            work.delete(*expired)
            work.commit(durably=False)
            if expired:
                self.flags.needs_compaction.set("retention")
        return changes

    def _record(self, counts: Counter[str], now: datetime) -> None:
        for change, count in counts.items():
            self.metrics.add("sweep_changes", change, count)
        self.flags.last_sweep.set(now.isoformat())
        if counts:
            self.store.sync()
            log.info("swept", **counts)
