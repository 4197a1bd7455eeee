"""Export and restore, as JSON Lines: a header, then keys, records and parked work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from uuid import UUID

import msgspec
from pydantic import TypeAdapter

from slowwave import limits
from slowwave.fields import Id, Tenant
from slowwave.replies import Restored
from slowwave_worker.distil.statements import revise
from slowwave_worker.domain.ids import PLACE_BITS, Owner, position_of
from slowwave_worker.domain.record import FORMAT, STATEMENT_KINDS, Record
from slowwave_worker.domain.supersession import without_turns
from slowwave_worker.errors import Invalid
from slowwave_worker.ingest import intake
from slowwave_worker.parts import Parts
from slowwave_worker.storage.ledger import writing
from slowwave_worker.storage.qdrant.points import EVERY, from_turn
from slowwave_worker.storage.redis.backlog import as_waiting
from slowwave_worker.storage.redis.keyring import StoredKey
from slowwave_worker.storage.redis.parking import Parked

OWNER = TypeAdapter(tuple[Tenant, Id])


class Line(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Each line has one of these. The last is `end`, so that a file cut short can be told."""

    slowwave_format: int | None = None
    key: StoredKey | None = None
    record: Record | None = None
    parked: Parked | None = None
    end: bool = False


def export(parts: Parts, tenant: str | None, user_id: str | None) -> Iterator[Line]:
    """Everything of one user, of one tenant or, with neither, of the whole store."""
    intake.catch_up(parts)
    if tenant and user_id:
        owners = {Owner(tenant, user_id)}
    else:
        owners = {owner for owner in parts.store.every_owner() if tenant in (None, owner.tenant)}
        owners |= {
            item.turn.owner
            for key in parts.backlog.owners(tenant)
            for item in parts.backlog.peek(key, 1)
        }
    yield Line(slowwave_format=FORMAT)
    if not user_id:
        yield from (Line(key=key) for key in parts.keyring.all(tenant))
    for owner in sorted(owners):
        with writing(parts, owner.key) as ledger:  # so that each user is as of one moment
            records = {item.turn.id: item.turn for item in parts.backlog.peek(owner.key)}
            records |= {record.id: record for record in ledger.shelves.all()}
        # Turns last: restoring takes a turn that is there to mean that what came of it is too.
        yield from (
            Line(record=r)
            for r in sorted(records.values(), key=lambda r: (r.kind == "turn", r.at, r.id))
        )
    yield from (Line(parked=w) for w in parts.parking.scan(tenant, user_id) if w.stage != "distil")
    yield Line(end=True)


def _check(record: Record) -> None:
    """What the types cannot say, and the rules rely on."""
    cited = (record.superseded_by, *record.replaces, *(source.turn for source in record.sources))
    if any(str(UUID(id)) != id or position_of(id)[1] for id in (record.id, *filter(None, cited))):
        raise ValueError("an id is not one of Slowwave's")
    is_turn, has_place = record.kind == "turn", bool(position_of(record.id)[0] % (1 << PLACE_BITS))
    if is_turn != has_place or (is_turn and not record.sources):
        raise ValueError("its id or sources do not fit its kind")
    if len(record.text) > 2 * limits.MESSAGE_CHARS:
        raise ValueError("its text is too long")
    for time in (*msgspec.structs.astuple(record), *(source.at for source in record.sources)):
        if isinstance(time, datetime) and not (time.tzinfo and 1900 <= time.year <= 3000):
            raise ValueError("a time needs an offset, and a year from 1900 to 3000")


def _read(raw: bytes, tenant: str | None) -> Line:
    line = msgspec.json.decode(raw, type=Line)
    if (line.slowwave_format or 0) > FORMAT:
        raise ValueError(f"the export is in format {line.slowwave_format}: upgrade Slowwave")
    for held in filter(None, [line.key, line.parked, line.record]):
        OWNER.validate_python((held.tenant, getattr(held, "user_id", None) or "?"))
        if tenant not in (None, held.tenant):
            raise ValueError("it belongs to another tenant")
    if line.record:
        _check(line.record)
    for item in line.parked.queued if line.parked else ():
        _check(item.turn)
        if line.parked and item.turn.owner != (line.parked.tenant, line.parked.user_id):
            raise ValueError("it holds another user's turn")
    return line


def restore(parts: Parts, tenant: str | None, body: bytes, first_line: int) -> Restored:
    """Add what the store lacks. Nothing that it has, or has forgotten, is overwritten."""
    lines = []
    for number, raw in enumerate(body.splitlines(), first_line):
        try:
            lines += [_read(raw, tenant)] if raw.strip() else []
        except (ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise Invalid(f"line {number}", str(error).splitlines()[0]) from None
    by_owner: dict[Owner, list[Record]] = defaultdict(list)
    restored, pipe = 0, parts.redis.pipeline()
    for line in lines:
        if line.record:
            by_owner[line.record.owner].append(line.record)
        elif line.key:
            restored += parts.keyring.add(line.key)
        elif line.parked:
            parts.parking.add(pipe, line.parked)
    restored += sum(pipe.execute())
    restored += sum(_restore_records(parts, owner, records) for owner, records in by_owner.items())
    offered = sum(bool(line.record or line.key or line.parked) for line in lines)
    return Restored(restored=restored, skipped=offered - restored)


def _restore_records(parts: Parts, owner: Owner, records: Sequence[Record]) -> int:
    taken = parts.store.owners_of([record.id for record in records])
    if set(taken.values()) - {owner.key}:
        raise Invalid("record.id", "is already in use by another user; an export keeps its owner")
    encoded = parts.encoder.passages([record.text for record in records if record.id not in taken])
    with writing(parts, owner.key) as ledger:
        taken = parts.store.owners_of([record.id for record in records])
        labels = {from_turn(s.session_id, s.id) for record in records for s in record.sources}
        stored = [turn for turn in ledger.shelves.find(labels, EVERY) if turn.kind == "turn"]
        here = {turn.own_id for turn in stored}
        # Whatever rests on a turn that is here has been kept, corrected or forgotten here.
        known = {s.turn for r in records for s in r.sources if (s.session_id, s.id) in here}
        absent = [record for record in records if record.id not in taken]
        new = without_turns([r for r in absent if r.kind in STATEMENT_KINDS], known) + [
            record
            for record in absent
            if record.kind not in STATEMENT_KINDS
            and not any(s.turn in known for s in record.sources)
        ]
        ledger.encoded = encoded
        ledger.put(*new)
        revise(ledger, [], [r for r in new if r.kind in STATEMENT_KINDS and not r.forgotten])
        ledger.commit()
        unread = [
            as_waiting(r) for r in new if r.kind == "turn" and not r.distiller and not r.forgotten
        ]
        ledger.lease.commit(
            lambda p: parts.backlog.add_waiting(p, owner.key, unread, parts.seconds())
        )
    return len(new)
