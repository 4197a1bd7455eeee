"""Restoring an export: adds what the store lacks, and overwrites nothing that it has or forgot."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

import msgspec
from msgspec.structs import replace
from pydantic import TypeAdapter

from slowwave import limits
from slowwave.fields import Id, Space, Tenant
from slowwave.replies import Restored
from slowwave.requests import Extraction
from slowwave.sizes import checked_values
from slowwave_worker.bodies import refuse_too_many_values
from slowwave_worker.distil.reconcile import Reconciler
from slowwave_worker.distil.revise import revise
from slowwave_worker.domain.base import LaterWords
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import PLACE_MASK, address_of
from slowwave_worker.domain.metadata import inheriting_metadata
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Stored, Tombstone, only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.supersession import without_turns
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import summary_id
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import Forbidden, Invalid
from slowwave_worker.ingest.history import in_the_wrong_space, message_key
from slowwave_worker.manage.export import Line
from slowwave_worker.storage.format import FORMAT
from slowwave_worker.storage.migration.records import upgraded_export_line
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.extraction import ExtractionSettings
from slowwave_worker.storage.redis.keyring import Keyring
from slowwave_worker.storage.redis.parking import Parked, Parking
from slowwave_worker.storage.store import Store
from slowwave_worker.storage.unit_of_work import UnitOfWork

OWNER = TypeAdapter(tuple[Tenant, Id | None])
SPACE: TypeAdapter[str | None] = TypeAdapter(Space | None)
MOST_USES = 2**30  # half of what can be stored, as it goes on being counted
LAST_PLACE = PLACE_MASK // 2  # likewise: its neighbours' ids must be ids too


@dataclass(frozen=True)
class Restorer:
    store: Store
    encoder: Encoder
    queue: DistilQueue
    reconciler: Reconciler
    keyring: Keyring
    extraction: ExtractionSettings
    parking: Parking
    clock: Clock

    def restore(
        self, tenant: str | None, body: bytes, first_line: int, *, may_add_keys: bool
    ) -> Restored:
        lines = list(_lines(body, tenant, first_line))
        keys = [line.key for line in lines if line.key]
        if keys and not may_add_keys:
            raise Forbidden("restoring keys takes a permanent admin key")
        parked = [line.parked for line in lines if line.parked]
        extractions = [line.extraction for line in lines if line.extraction]
        by_owner: dict[Owner, list[Stored]] = defaultdict(list)
        for record in filter(None, (line.record for line in lines)):
            by_owner[record.owner].append(record)

        restored = sum(map(self.keyring.add, keys)) + sum(map(self.parking.add_if_absent, parked))
        restored += sum(self._restore_records(*pair) for pair in by_owner.items())
        for each in extractions:
            restored += self.extraction.set_if_absent(each.tenant, Extraction(**each.setting))
        offered = len(keys) + len(extractions) + len(parked) + sum(map(len, by_owner.values()))
        return Restored(restored=restored, skipped=offered - restored)

    def _restore_records(self, owner: Owner, records: Sequence[Stored]) -> int:
        ids = [record.id for record in records]
        taken = self.store.owner_keys_of(ids)
        if set(taken.values()) - {owner.key}:
            cause = "is already in use by another user; an export keeps its owner"
            raise Invalid("record.id", cause)
        texts = [r.text for r in records if r.id not in taken and not isinstance(r, Tombstone)]
        passages = self.encoder.passages(texts)
        with self.store.writing(owner.key) as work:
            taken = self.store.owner_keys_of(ids)
            sources = [source for record in records for source in record.sources]
            found = work.stored.turns_like((s.session_id, s.message_id) for s in sources)
            here = {message_key(turn) for turn in found}
            # Whatever rests on a turn that is here has been kept, corrected or forgotten here.
            known = {s.turn_id for s in sources if (s.session_id, s.message_id) in here}
            absent = [record for record in records if record.id not in taken]
            absent = _without_changed_later_words(work, absent)
            statements = without_turns(only(Statement, absent), known)
            others = [
                record
                for record in absent
                if not isinstance(record, Statement)
                and not any(source.turn_id in known for source in record.sources)
            ]
            if in_the_wrong_space(work.stored, only(Turn, others)):
                raise Invalid("record.space", "a session in it lies in another space here")
            work.passages = passages
            work.put(*statements, *others)
            revise(work, [], statements)
            merged = only(Statement, work.get(statement.id for statement in statements))
            work.commit()
            _pass_on_metadata(work, only(Turn, others))
            work.commit()
            unread = [turn for turn in only(Turn, others) if not turn.distiller]
            with work.lease.transaction() as transaction:
                self.queue.add_again(transaction, unread, self.clock().timestamp())
                current_ids = [statement.id for statement in merged if not statement.superseded_by]
                self.reconciler.schedule(transaction, owner.key, current_ids, "imported")
        return len(statements) + len(others)


def _pass_on_metadata(work: UnitOfWork, turns: Sequence[Turn]) -> None:
    """In format 1 only turns had any, and they come after what was distilled from them."""
    derived = work.stored.distilled_from(turn for turn in turns if turn.metadata)
    bare: list[Statement | Episode] = [r for r in work.current(derived) if not r.metadata]
    sources = work.get(source.turn_id for record in bare for source in record.sources)
    work.put(*inheriting_metadata(bare, sources))


def _without_changed_later_words(work: UnitOfWork, records: Sequence[Stored]) -> list[Stored]:
    """Less those of turns that have been forgotten or reworded here."""
    live = [record for record in records if not isinstance(record, Tombstone)]
    here = work.stored.get_stored(words.turn_id for record in live for words in record.later)

    def stands(words: LaterWords) -> bool:
        turn = here.get(words.turn_id)
        return turn is None or (isinstance(turn, Turn) and words.quote in turn.text)

    kept = [replace(record, later=tuple(filter(stands, record.later))) for record in live]
    return [*kept, *only(Tombstone, records)]


def _lines(body: bytes, tenant: str | None, first_line: int) -> Iterator[Line]:
    for number, raw in enumerate(body.splitlines(), first_line):
        try:
            if raw.strip():
                yield _read(raw, tenant)
        except (ValueError, RecursionError, msgspec.MsgspecError, Invalid) as error:
            raise Invalid(f"line {number}", str(error).partition("\n")[0]) from None


def _read(raw: bytes, tenant: str | None) -> Line:
    refuse_too_many_values(raw)
    line = msgspec.convert(upgraded_export_line(msgspec.json.decode(raw)), Line)
    if (line.slowwave_format or 0) > FORMAT:
        raise ValueError(f"the export is in format {line.slowwave_format}: upgrade Slowwave")
    for held in filter(None, [line.key, line.extraction, line.parked, line.record]):
        OWNER.validate_python((held.tenant, getattr(held, "user_id", None)))
        if tenant not in (None, held.tenant):
            raise ValueError("it belongs to another tenant")
        _check_times(held)
    if line.extraction:
        Extraction.model_validate(line.extraction.setting)
    if line.record:
        _check_record(line.record)
    if line.parked:
        _check_parked(line.parked)
    return line


def _check_parked(work: Parked) -> None:
    if work.segment or work.stage == "distil":
        raise ValueError("an export holds no parked segment")
    for item in work.queued:
        _check_record(item.turn)
        if item.turn.owner != (work.tenant, work.user_id):
            raise ValueError("it holds another user's turn")


def _check_record(record: Stored) -> None:
    """What the types cannot say, and the rules rely on."""
    SPACE.validate_python(record.space)
    linked = [source.turn_id for source in record.sources]
    if not isinstance(record, Tombstone):
        linked += filter(None, [record.superseded_by, *record.cited_by])
        linked += (words.turn_id for words in record.later)
        if len(record.text) > 2 * limits.MESSAGE_CHARS:
            raise ValueError("its text is too long")
        if record.uses > MOST_USES:
            raise ValueError("it has been used too often")
        for metadata in filter(None, [record.metadata, *(w.metadata for w in record.later)]):
            checked_values(metadata, most=limits.METADATA_CHARS, depth=limits.METADATA_DEPTH)
    if isinstance(record, Statement):
        linked += record.replaces
    for id in (record.id, *linked):
        position, passage = address_of(id)
        is_reserved = position & PLACE_MASK > LAST_PLACE or id == summary_id(record.owner.key)
        if passage or is_reserved or str(UUID(id)) != id:
            raise ValueError("an id is not one of Slowwave's")
    position, _ = address_of(record.id)
    is_turn = record.kind == "turn"
    if is_turn != bool(position & PLACE_MASK) or (is_turn and len(record.sources) != 1):
        raise ValueError("its id or sources do not fit its kind")


def _check_times(value: object) -> None:
    if isinstance(value, datetime) and not (value.tzinfo and 1900 <= value.year <= 3000):
        raise ValueError("a time needs an offset, and a year from 1900 to 3000")
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    for inner in value if isinstance(value, tuple) else ():
        _check_times(inner)
