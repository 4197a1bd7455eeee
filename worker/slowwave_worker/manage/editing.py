"""Writing, changing and forgetting one memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec.structs import replace

from slowwave.fields import State
from slowwave.replies import Erased
from slowwave.requests import Change, Remember
from slowwave_worker.distil.claims import Claim
from slowwave_worker.distil.rules import claims_in
from slowwave_worker.distil.statements import revise
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.ids import Owner, new_id
from slowwave_worker.domain.record import (
    PROFILE_KINDS,
    STATEMENT_KINDS,
    UNNAMED_USER,
    Record,
    Revision,
)
from slowwave_worker.domain.supersession import are_same
from slowwave_worker.errors import NO_SUCH_MEMORY, Invalid, NotFound
from slowwave_worker.ingest.intake import refuse_future
from slowwave_worker.language import dates
from slowwave_worker.language.cues import cues
from slowwave_worker.language.redaction import redact, redact_json
from slowwave_worker.language.text import differ_in_negation, terms
from slowwave_worker.manage import forgetting
from slowwave_worker.manage.browsing import owner_of
from slowwave_worker.parts import Parts
from slowwave_worker.storage.ledger import Ledger, writing
from slowwave_worker.storage.redis.backlog import as_waiting

WRITTEN_IMPORTANCE = 0.7
BY_HAND = "manual"


def _safe(parts: Parts, text: str) -> str:
    return redact(text) if parts.settings.redact else text


def _worded(record: Record, text: str) -> Record:
    """The record with this text, and with what can be read from it."""
    old_text = record.text
    record = replace(
        record, text=text, cues=cues(text), happened=dates.periods(text, record.at.date())
    )
    if record.kind not in STATEMENT_KINDS:
        return record
    claim: Claim | None = next(claims_in(record), None)
    if claim and record.attribute in (None, claim.attribute):
        exclusive = record.exclusive or claim.exclusive
        return replace(
            record,
            attribute=claim.attribute,
            value=claim.value,
            negated=claim.negated,
            exclusive=exclusive,
        )
    if differ_in_negation(old_text, text):
        return replace(record, attribute=None, value=None, negated=False, exclusive=False)
    return record if terms(record.value or "") <= terms(text) else replace(record, value=None)


def _settled(ledger: Ledger, before: list[Record], record: Record) -> Record:
    """Store a statement. It may come back merged into one that says the same."""
    settled = revise(ledger, before, [record])
    same = [other for other in settled if other.id == record.id or are_same(other, record)]
    return max(same, key=lambda other: (other.id == record.id, other.superseded_by is None))


def remember(parts: Parts, tenant: str, request: Remember) -> Record:
    now = parts.clock()
    refuse_future("at", request.at, now)
    record = Record(
        id=new_id(),
        tenant=tenant,
        user_id=request.user_id,
        kind=request.kind,
        type=request.type or "general",
        tier="semantic" if request.kind in PROFILE_KINDS else "episodic",
        text="",
        at=request.at or now,
        importance=WRITTEN_IMPORTANCE if request.importance is None else request.importance,
        importance_given=request.importance is not None,
        pinned=request.pinned,
        distiller=BY_HAND,
        subject=request.subject or UNNAMED_USER,
    )
    record = _worded(record, _safe(parts, request.text))
    if request.attribute:
        value = request.value
        if (
            parts.settings.redact
            and (value := redact_json(value, request.attribute)) != request.value
        ):
            record = replace(record, text=record.text.replace(str(request.value), str(value)))
        record = replace(
            record, attribute=request.attribute, value=value, negated=False, exclusive=True
        )
    with writing(parts, Owner(tenant, request.user_id).key) as ledger:
        cited = ledger.get(map(str, request.cites))
        if len(cited) < len(set(request.cites)):
            raise Invalid("cites", "names a memory that this user does not have")
        if record.kind == "episode":
            ledger.put(record)
        else:
            record = _settled(ledger, [], record)
        ledger.put(*(lifecycle.cite(old, record) for old in ledger.get(r.id for r in cited)))
        ledger.commit()
    return record


@contextmanager
def _holding(
    parts: Parts, tenant: str, id: str, *, unsaying: bool
) -> Iterator[tuple[Ledger, Record]]:
    hold = forgetting.interrupting if unsaying else writing
    with hold(parts, owner_of(parts, tenant, id)) as ledger:
        if not (found := ledger.get([id])):
            raise NotFound(NO_SUCH_MEMORY)
        yield ledger, found[0]
        ledger.commit()


def _with_status(record: Record, status: State, now: datetime) -> Record:
    is_statement = record.kind in STATEMENT_KINDS
    if status == "dormant":
        if record.tier == "semantic" or record.pinned:
            raise Invalid("status", "a semantic or pinned memory is never dormant")
        return replace(record, shelved_at=now, dormant_at=record.dormant_at or now)
    if status == "superseded":
        if not is_statement:
            raise Invalid("status", "only a note or a profile entry can be superseded")
        return record if record.is_outdated(now) else replace(record, ends=now)
    if record.is_outdated(now):
        restored_at = now if is_statement else None
        record = replace(record, restored_at=restored_at, ends=None, passing=False)
        record = record if is_statement else replace(record, superseded_by=None)
    return lifecycle.wake(record, now)


def change(parts: Parts, tenant: str, id: str, request: Change) -> Record:
    now = parts.clock()
    with _holding(parts, tenant, id, unsaying=request.text is not None) as (ledger, old):
        record = old
        corrected = request.text is not None and request.text != old.text
        if request.text and corrected:
            if old.kind in STATEMENT_KINDS:
                forgetting.strike(ledger, old, keep_as_revision=True)
                [record] = ledger.get([id])
            record = _worded(record, _safe(parts, request.text))
            record = replace(record, revisions=(*old.revisions, Revision(old.text, now)))
        if request.importance is not None:
            record = replace(record, importance=request.importance, importance_given=True)
        if request.pinned is not None:
            record = replace(record, pinned=request.pinned)
        if record.pinned:
            record = replace(record, dormant_at=None, shelved_at=None)
        if request.status:
            record = _with_status(record, request.status, now)

        if record.kind in STATEMENT_KINDS:
            return _settled(ledger, [old], record)
        ledger.put(record)
        if record.kind == "turn":
            parts.sessions.rewrite([record])
        if record.kind == "turn" and corrected:
            forgetting.rewrite_turn(ledger, record)
            ledger.commit()
            waiting, owner = [as_waiting(record)], record.owner.key
            ledger.lease.commit(
                lambda p: parts.backlog.add_waiting(
                    p, owner, waiting, now.timestamp(), at_once=True
                )
            )
        return record


def forget(parts: Parts, tenant: str, id: str) -> Erased:
    with _holding(parts, tenant, id, unsaying=True) as (ledger, record):
        return forgetting.forget(ledger, record)
