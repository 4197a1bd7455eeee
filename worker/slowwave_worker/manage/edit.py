"""Correcting, pinning and restoring one memory."""

from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from slowwave.fields import State
from slowwave.replies import Memory
from slowwave.requests import Change
from slowwave_worker import views
from slowwave_worker.distil.reading import with_second_name
from slowwave_worker.distil.reconcile import Reconciler
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.base import Revision
from slowwave_worker.domain.clashes import with_rulings_undone
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Restoration, Statement
from slowwave_worker.domain.supersession import are_same
from slowwave_worker.domain.turn import Turn
from slowwave_worker.errors import Invalid
from slowwave_worker.language.redaction import redact, redact_json
from slowwave_worker.manage.by_hand import revise_by_hand, worded
from slowwave_worker.manage.forget import Forgetter
from slowwave_worker.manage.retraction import Retraction
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.store import Store
from slowwave_worker.storage.unit_of_work import UnitOfWork


@dataclass(frozen=True)
class Editor:
    store: Store
    forgetter: Forgetter
    reconciler: Reconciler
    sessions: Sessions
    settings: Settings
    clock: Clock

    def change(self, tenant: str, id: str, request: Change) -> Memory:
        now = self.clock()
        with self.store.writing(self.store.owner_key_of(tenant, id)) as work:
            old = work.require(id)
            text = request.text if request.text != old.text else None
            text = redact(text) if text and self.settings.redact else text
            with self.forgetter.retracting(work) if text else nullcontext() as retraction:
                record = _corrected(retraction, old, text, now) if retraction and text else old
                record = _adjusted(self._with_given_triple(record, request), request, now)
                record = _put(work, old, record)
            record = work.require(record.id)  # retracting may have taken names from it
            work.commit()
            self.sessions.replace_in_buffers({record.id: record})
            if text and isinstance(record, Statement):
                with work.lease.transaction() as transaction:
                    self.reconciler.schedule(transaction, record.owner.key, [record.id], "written")
        return views.memory(record, self.settings, now)

    def _with_given_triple(self, record: Record, request: Change) -> Record:
        given = request.model_dump(include={"subject", "attribute", "value"}, exclude_none=True)
        if not given:
            return record
        if isinstance(record, Turn):
            raise Invalid(next(iter(given)), "a turn has no subject, attribute or value")
        if self.settings.redact and request.value:
            given["value"] = redact_json(request.value, request.attribute or record.attribute or "")
            record = replace(record, text=record.text.replace(request.value, given["value"]))
        triple = {name: part or None for name, part in given.items()}
        changed = replace(record, **triple)
        return replace(changed, subject=changed.speaker)


def _put(work: UnitOfWork, old: Record, record: Record) -> Record:
    """Stage a record. A statement may come back merged into one that says the same."""
    if not (isinstance(old, Statement) and isinstance(record, Statement)):
        work.put(record)
        return record
    resolved = revise_by_hand(work, [old], [record := with_second_name(record)])
    same = [other for other in resolved if other.id == record.id or are_same(other, record)]
    restored = old.restorations != record.restorations
    return max(
        same, key=lambda other: (other.id == record.id and not restored, not other.superseded_by)
    )


def _corrected(retraction: Retraction, old: Record, text: str, now: datetime) -> Record:
    if isinstance(old, Statement):
        retraction.scrub(old, correction=worded(old, text))
    record = worded(retraction.work.require(old.id), text)
    record = replace(record, revisions=(*old.revisions, Revision(old.text, now)))
    return retraction.correct_turn(record) if isinstance(record, Turn) else record


def _adjusted(record: Record, request: Change, now: datetime) -> Record:
    if request.importance is not None:
        record = replace(record, importance=request.importance, importance_given=True)
    if request.pinned is not None:
        record = replace(record, pinned=request.pinned)
    if record.pinned:
        record = replace(record, dormant_since=None, made_dormant_at=None)
    return _with_status(record, request.status, now) if request.status else record


def _with_status(record: Record, status: State, now: datetime) -> Record:
    if status == "dormant":
        if record.tier == "semantic" or record.pinned:
            raise Invalid("status", "a semantic or pinned memory is never dormant")
        return replace(record, made_dormant_at=now, dormant_since=record.dormant_since or now)
    if status == "superseded":
        if not isinstance(record, Statement):
            raise Invalid("status", "only a note or a profile entry can be superseded")
        return record if record.is_outdated(now) else replace(record, ends=now)
    if isinstance(record, Turn):
        record = replace(record, superseded_by=None)
    elif isinstance(record, Statement) and record.is_outdated(now):
        restorations = (*record.restorations, Restoration(now, lapsed_at=record.ends))
        record = replace(record, restorations=restorations, ends=None, temporary=False)
    if isinstance(record, Statement):
        record = with_rulings_undone(record)
    return lifecycle.wake(record, now)
