"""Writing memories by hand, singly or in a batch. A batch is stored whole, or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace

from slowwave.replies import Memory, Written
from slowwave.requests import Batch, NewMemory, OwnField, Remember
from slowwave_worker import views
from slowwave_worker.distil.constraints import is_constraint
from slowwave_worker.distil.own_fields import field_called
from slowwave_worker.distil.reading import with_second_name
from slowwave_worker.distil.reconcile import Reconciler
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.clock import Clock, refuse_future
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import derived_id, new_id
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Record, Stored, Tombstone, only, tombstone_of
from slowwave_worker.domain.statement import PROFILE_KINDS, Statement
from slowwave_worker.domain.supersession import are_same
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import Conflict, Invalid
from slowwave_worker.language.redaction import redact, redact_json
from slowwave_worker.manage.by_hand import revise_by_hand, worded
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.extraction import ExtractionSettings
from slowwave_worker.storage.store import Store
from slowwave_worker.storage.unit_of_work import UnitOfWork

WRITTEN_IMPORTANCE = 0.7
BY_HAND = "manual"


class Item(NamedTuple):
    record: Statement | Episode
    cites: list[str]
    path: str  # of its fields in the request, for errors
    own_id: str | None = None  # the caller's


@dataclass(frozen=True)
class Writer:
    store: Store
    encoder: Encoder
    reconciler: Reconciler
    extraction: ExtractionSettings
    settings: Settings
    clock: Clock

    def remember(self, tenant: str, request: Remember) -> Memory:
        owner, own_fields = Owner(tenant, request.user_id), self.extraction.get(tenant).fields
        item = self._item(owner, request, own_fields, self.clock(), path="")
        [memory] = self._write([item]).memories
        return memory

    def remember_many(self, tenant: str, request: Batch) -> Written:
        owner, now, items = Owner(tenant, request.user_id), self.clock(), dict[str, Item]()
        own_fields = self.extraction.get(tenant).fields
        for place, given in enumerate(request.memories):
            # A moment apart, so that of two which clash, the later in the list stands.
            moment = now - timedelta(microseconds=len(request.memories) - place)
            item = self._item(owner, given, own_fields, moment, path=f"memories.{place}.")
            if "kind" not in given.model_fields_set:
                item = item._replace(record=_as_constraint_if_one(item.record))
            space = given.space or request.space
            id = derived_id(BY_HAND, owner.key, space or "", given.id) if given.id else new_id()
            if id in items:
                raise Invalid(f"{item.path}id", "is used twice")
            record = replace(item.record, id=id, space=space)
            items[id] = item._replace(record=record, own_id=given.id)
        return self._write(list(items.values()))

    def _item(
        self,
        owner: Owner,
        given: NewMemory,
        own_fields: Sequence[OwnField],
        now: datetime,
        path: str,
    ) -> Item:
        refuse_future(f"{path}at", given.at, now)
        text, value, metadata = given.text, given.value, given.metadata
        if self.settings.redact:
            text, metadata = redact(text), redact_json(metadata)
            if given.attribute and value:
                value = redact_json(value, given.attribute)
                text = text.replace(given.value or "", value)
        fields: dict[str, Any] = owner._asdict() | {
            "id": new_id(),
            "space": given.space,
            "type": given.type or "general",
            "tier": "semantic" if given.kind in PROFILE_KINDS else "episodic",
            "text": "",
            "at": given.at or now,
            "importance": WRITTEN_IMPORTANCE if given.importance is None else given.importance,
            "importance_given": given.importance is not None,
            "pinned": given.pinned,
            "metadata": metadata or None,
            "distiller": BY_HAND,
            "subject": given.subject or UNNAMED_USER,
        }
        record: Statement | Episode
        named: dict[str, Any] = {"attribute": given.attribute, "value": value}
        if given.kind == "episode":
            record = worded(Episode(**fields, **(named if given.attribute else {})), text)
        else:
            record = worded(Statement(kind=given.kind, **fields), text)
            if given.attribute:
                record = replace(record, **named, negated=False, exclusive=True)
                record = _as_own_field(record, own_fields)
            record = with_second_name(record)
        return Item(record, [*map(str, given.cites)], path)

    def _write(self, items: Sequence[Item]) -> Written:
        owner_key, ids = items[0].record.owner.key, [i.record.id for i in items if i.own_id]
        here = self.store.of(owner_key).get_stored(ids)
        passages = self.encoder.passages([i.record.text for i in items if i.record.id not in here])
        with self.store.writing(owner_key) as work:
            work.passages, here = passages, work.stored.get_stored(ids)
            _check(work, items, here)
            stored = _stage(work, [item for item in items if item.record.id not in here])
            work.commit()
            with work.lease.transaction() as transaction:
                statement_ids = {statement.id for statement in only(Statement, stored)}
                self.reconciler.schedule(transaction, owner_key, statement_ids, "written")
        now = self.clock()
        return Written(
            memories=[views.memory(record, self.settings, now) for record in stored],
            duplicates=[item.own_id for item in items if item.own_id and item.record.id in here],
        )


def _as_constraint_if_one(record: Statement | Episode) -> Statement | Episode:
    """Other services' memories have no kind, and as a fact an allergy would miss most prompts."""
    if isinstance(record, Statement) and not record.is_own_field and is_constraint(record):
        return replace(record, kind="constraint")
    return record


def _as_own_field(statement: Statement, own_fields: Sequence[OwnField]) -> Statement:
    """If its attribute is one of the tenant's fields, it holds as the tenant said."""
    if statement.kind == "fact" and (own := field_called(statement.attribute or "", own_fields)):
        return replace(statement, attribute=own.name, exclusive=own.single, is_own_field=True)
    return statement


def _check(work: UnitOfWork, items: Sequence[Item], here: Mapping[str, Stored]) -> None:
    cited = {record.id: record for record in work.get(id for i in items for id in i.cites)}
    for record, cites, path, _ in items:
        if old := here.get(record.id):
            if _is_other_text(old, record.text):
                raise Conflict(f"{path}id", "is already in use, with other text")
        elif not all(id in cited and cited[id].space in (None, record.space) for id in cites):
            raise Invalid(f"{path}cites", "names a memory that this user does not have")


def _is_other_text(old: Stored, text: str) -> bool:
    """There is no telling, once it has been forgotten, corrected or merged with what was said."""
    return not (isinstance(old, Tombstone) or old.revisions or old.sources or old.text == text)


def _stage(work: UnitOfWork, items: Sequence[Item]) -> list[Record]:
    """What each item became. A statement may have been merged into one that says the same."""
    records = [item.record for item in items]
    work.put(*(episodes := only(Episode, records)))
    resolved = revise_by_hand(work, [], only(Statement, records))
    staged: list[Record] = [*episodes, *resolved]
    became = {record.id: record for record in staged}
    for record, cites, _, own_id in items:
        if isinstance(record, Statement) and record.id not in became:
            same = (other for other in resolved if are_same(other, record))
            became[record.id] = max(same, key=lambda other: not other.superseded_by)
            if own_id:  # or else sending it again would say it again
                work.put(tombstone_of(record))
        work.put(*(lifecycle.cite(old, became[record.id]) for old in work.get(cites)))
    return [became[record.id] for record in records]
