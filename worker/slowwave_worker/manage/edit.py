"""Writing and changing one memory."""

import re
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from msgspec.structs import replace

from slowwave.fields import State
from slowwave.replies import Memory
from slowwave.requests import Change, Remember
from slowwave_worker import views
from slowwave_worker.distil.reading import read, with_second_name
from slowwave_worker.distil.reconcile import Reconciler
from slowwave_worker.distil.revise import revise
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.base import UNNAMED_USER, Revision
from slowwave_worker.domain.clashes import with_rulings_undone
from slowwave_worker.domain.clock import Clock, refuse_future
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import PROFILE_KINDS, Restoration, Statement
from slowwave_worker.domain.supersession import are_same, share_a_topic
from slowwave_worker.domain.turn import Turn
from slowwave_worker.errors import Invalid
from slowwave_worker.language import dates
from slowwave_worker.language.cues import cues
from slowwave_worker.language.redaction import redact, redact_json
from slowwave_worker.language.text import differ_in_negation, terms
from slowwave_worker.manage.forget import Forgetter
from slowwave_worker.manage.retraction import Retraction
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.store import Store
from slowwave_worker.storage.unit_of_work import UnitOfWork

R = TypeVar("R", bound=Record)

WRITTEN_IMPORTANCE = 0.7
BY_HAND = "manual"
CONTRAST = re.compile(r",? (?:and )?(?:(?<=, )not|(?<=and )not|rather than|instead of) .*")


@dataclass(frozen=True)
class Editor:
    store: Store
    forgetter: Forgetter
    reconciler: Reconciler
    sessions: Sessions
    settings: Settings
    clock: Clock

    def remember(self, tenant: str, request: Remember) -> Memory:
        now = self.clock()
        refuse_future("at", request.at, now)
        record = self._written(Owner(tenant, request.user_id), request, now)
        with self.store.writing(record.owner.key) as work:
            cited = work.get(map(str, request.cites))
            if len(cited) < len(set(request.cites)):
                raise Invalid("cites", "names a memory that this user does not have")
            stored = _put(work, None, record)
            work.put(*(lifecycle.cite(old, stored) for old in work.get(r.id for r in cited)))
            work.commit()
            self._have_reconciled(work, stored)
        return views.memory(stored, self.settings, now)

    def _written(self, owner: Owner, request: Remember, now: datetime) -> Statement | Episode:
        fields: dict[str, Any] = owner._asdict() | {
            "id": new_id(),
            "type": request.type or "general",
            "tier": "semantic" if request.kind in PROFILE_KINDS else "episodic",
            "text": "",
            "at": request.at or now,
            "importance": WRITTEN_IMPORTANCE if request.importance is None else request.importance,
            "importance_given": request.importance is not None,
            "pinned": request.pinned,
            "distiller": BY_HAND,
            "subject": request.subject or UNNAMED_USER,
        }
        text, value = self._safe(request.text), request.value
        if self.settings.redact and request.attribute and value:
            value = redact_json(value, request.attribute)
            text = text.replace(request.value or "", value)
        given: dict[str, Any] = {"attribute": request.attribute, "value": value}
        if request.kind == "episode":
            return _worded(Episode(**fields, **(given if request.attribute else {})), text)
        statement = _worded(Statement(kind=request.kind, **fields), text)
        if request.attribute:
            return replace(statement, **given, negated=False, exclusive=True)
        return statement

    def change(self, tenant: str, id: str, request: Change) -> Memory:
        now = self.clock()
        with self.store.writing(self.store.owner_key_of(tenant, id)) as work:
            old = work.require(id)
            text = self._safe(request.text) if request.text not in (None, old.text) else None
            with self.forgetter.retracting(work) if text else nullcontext() as retraction:
                record = _corrected(retraction, old, text, now) if retraction and text else old
                record = _adjusted(self._with_given_triple(record, request), request, now)
                record = _put(work, old, record)
            record = work.require(record.id)  # retracting may have taken names from it
            work.commit()
            self.sessions.replace_in_buffers({record.id: record})
            if text:
                self._have_reconciled(work, record)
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

    def _have_reconciled(self, work: UnitOfWork, record: Record) -> None:
        if isinstance(record, Statement):
            with work.lease.transaction() as transaction:
                self.reconciler.schedule(transaction, record.owner.key, [record.id], "written")

    def _safe(self, text: str | None) -> str:
        return redact(text or "") if self.settings.redact else text or ""


def _put(work: UnitOfWork, old: Record | None, record: Record) -> Record:
    """Stage a record. A statement may come back merged into one that says the same."""
    if not isinstance(record, Statement):
        work.put(record)
        return record
    before = [old] if isinstance(old, Statement) else []
    record = with_second_name(record)
    unnamed = _stored_without_second_name(work, record)
    resolved = revise(work, [*before, *unnamed], [*unnamed, record])
    same = [other for other in resolved if other.id == record.id or are_same(other, record)]
    restored = isinstance(old, Statement) and old.restorations != record.restorations
    return max(
        same, key=lambda other: (other.id == record.id and not restored, not other.superseded_by)
    )


def _stored_without_second_name(work: UnitOfWork, rival: Statement) -> list[Statement]:
    """Entries on its topic that no label finds, as format 1 had no second names."""
    profile = work.current(work.stored.profile()) if rival.exclusive else []
    unnamed = (s for s in profile if not s.second_name and s.id != rival.id)
    return [s for s in map(with_second_name, unnamed) if s.second_name and share_a_topic(s, rival)]


def _corrected(retraction: Retraction, old: Record, text: str, now: datetime) -> Record:
    if isinstance(old, Statement):
        retraction.scrub(old, keep_as_revision=True)
    record = _worded(retraction.work.require(old.id), text)
    record = replace(record, revisions=(*old.revisions, Revision(old.text, now)))
    return retraction.correct_turn(record) if isinstance(record, Turn) else record


def _worded(record: R, text: str) -> R:
    """The record with this text, and with what can be read from it."""
    triple: dict[str, Any] = _triple(record, text) if isinstance(record, Statement) else {}
    happened = dates.periods(text, record.at.date())
    return replace(record, text=text, cues=cues(text), happened=happened, **triple)


def _triple(old: Statement, text: str) -> dict[str, Any]:
    """What the new text says. Of the old triple, only what the text still bears out is kept."""
    names = [name.attribute for name in (old, with_second_name(old).second_name) if name]
    if draft := read(old, text):
        triple: dict[str, Any] = {"value": draft.value, "negated": draft.negated}
        if draft.attribute and draft.attribute in names:
            return triple | {"exclusive": old.exclusive or draft.exclusive}
        if draft.attribute or not old.attribute:
            return triple | {
                "attribute": draft.attribute,
                "exclusive": draft.exclusive,
                "replaces": (),
            }
    if value := _value_in_the_same_frame(old, CONTRAST.sub("", text)):
        return {"value": value}
    return {"attribute": None, "value": None, "negated": False, "exclusive": False, "replaces": ()}


def _value_in_the_same_frame(old: Statement, text: str) -> str | None:
    """From "Home city is Leeds." and "Home city is Lewes.", Lewes."""
    if not old.value or differ_in_negation(old.text, text):
        return None
    if terms(old.text) == terms(text):
        return old.value
    before, found, after = old.text.rstrip(".!").partition(old.value)
    frame = rf"{re.escape(before)}(.+?){re.escape(after)}[.!]?"
    same = re.fullmatch(frame, text, re.IGNORECASE) if found and (before or after) else None
    return same[1] if same else None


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
