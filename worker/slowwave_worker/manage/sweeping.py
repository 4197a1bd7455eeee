"""The sweep: stores what time has done to the records that are due."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

import structlog

from slowwave.replies import SweepChange, Swept
from slowwave.requests import Sweep
from slowwave_worker.batching import batched
from slowwave_worker.distil.statements import revise
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.ids import Owner, digest
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.manage import replay
from slowwave_worker.parts import Parts
from slowwave_worker.storage.ledger import NEEDS_COMPACTION, Ledger, writing
from slowwave_worker.storage.qdrant.points import LIVE
from slowwave_worker.storage.qdrant.repository import Changes

log = structlog.get_logger()

LAST_SWEEP = "last-sweep"
BATCH = 500
LISTED_CHANGES = 100
TIMING_RULES = {
    "working_hours", "decay_days", "full_access_uses", "full_references", "promotion_days",
    "promotion_threshold", "pattern_sessions", "type_bonus", "dormant_strength",
    "lasting_importance", "retention_days",
}  # fmt: skip


def _step(record: Record, policy: Policy, now: datetime) -> tuple[Record | None, list[str]]:
    after = lifecycle.advance(record, policy, now)
    if lifecycle.has_come(lifecycle.expires_at(after, policy), now):
        return None, ["deleted"]
    return after, lifecycle.changes(record, after)


def _batches(records: Iterable[Record]) -> Iterator[list[str]]:
    return batched((record.id for record in records), BATCH)


def _store(ledger: Ledger, ids: list[str], now: datetime) -> Iterator[tuple[str, list[str]]]:
    expired = []
    for record in ledger.get(ids):
        after, steps = _step(record, ledger.parts.settings, now)
        ledger.put(after) if after else expired.append(record)
        yield record.id, steps
    if expired:
        ledger.parts.meters.post(NEEDS_COMPACTION, "retention")
        # Expired notes may have superseded others; those must not point at nothing.
        revise(ledger, [record for record in expired if record.kind == "note"], [])
        ledger.delete(*expired)
    ledger.commit(durably=False)


def _steps(
    parts: Parts, owner: str, now: datetime, dry_run: bool
) -> Iterator[tuple[str, list[str]]]:
    due = parts.store.of(owner).due(now)
    if dry_run:
        yield from ((record.id, _step(record, parts.settings, now)[1]) for record in due)
        return
    for ids in _batches(due):
        with writing(parts, owner) as ledger:
            yield from _store(ledger, ids, now)


def sweep(parts: Parts, tenant: str | None, request: Sweep) -> Swept:
    now, counts, listed = request.now or parts.clock(), Counter[str](), list[SweepChange]()
    _retime_if_the_rules_changed(parts)
    if tenant and request.user_id:
        owners = [Owner(tenant, request.user_id).key]
    else:
        owners = parts.store.owners_due(tenant, now)
    for owner in owners:
        for id, steps in _steps(parts, owner, now, request.dry_run):
            counts.update(steps)
            if len(listed) < LISTED_CHANGES:
                listed += [SweepChange(memory_id=id, change=step) for step in steps]
    if not request.dry_run:
        for change, count in counts.items():
            parts.meters.add("sweep_changes", change, count)
        parts.meters.post(LAST_SWEEP, now.isoformat())
        if counts:
            parts.store.sync()
            log.info("swept", **counts)
    return Swept(**counts, dry_run=request.dry_run, changes=listed[:LISTED_CHANGES])


def _retime_if_the_rules_changed(parts: Parts) -> None:
    """Each record stores when it is next due, which is worked out from the settings."""
    rules = digest(parts.settings.model_dump_json(include=TIMING_RULES))
    if (stored := parts.meters.notice("rules")) == rules:
        return
    if stored or rules != digest(Policy().model_dump_json(include=TIMING_RULES)):
        for owner in parts.store.every_owner():
            for ids in _batches(parts.store.of(owner).all(LIVE)):
                with writing(parts, owner.key) as ledger:
                    ledger.shelves.apply(Changes(updated=ledger.get(ids)), ledger.lease.fence)
    parts.meters.post("rules", rules)


def scheduled_sweep(parts: Parts) -> None:
    if lease := parts.leases.take("sweep"):
        with lease:
            replay.replay_due(parts)
            sweep(parts, None, Sweep())
