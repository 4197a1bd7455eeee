"""Accepting turns, from HTTP and from the inbox stream alike."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

import structlog
from msgspec.structs import replace
from pydantic import ValidationError
from redis.client import NEVER_DECODE, Pipeline

from slowwave import limits
from slowwave.fields import TENANT, replace_surrogates
from slowwave.problems import explain
from slowwave.replies import Published
from slowwave.requests import INBOX_STREAM, PROMPT_ROLES, InboxEntry, Message, Publish, generated_id
from slowwave_worker.domain.ids import Owner, tag, turn_id
from slowwave_worker.domain.record import Record, Source
from slowwave_worker.errors import BacklogFull, Conflict, Invalid
from slowwave_worker.ingest import resend
from slowwave_worker.language.redaction import redact, redact_json
from slowwave_worker.parts import Parts
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.backlog import Queued
from slowwave_worker.storage.redis.leases import Lease
from slowwave_worker.storage.redis.parking import Parked
from slowwave_worker.storage.redis.sessions import Session

log = structlog.get_logger()

INBOX_BATCH = 200
CLOCK_SKEW = timedelta(days=1)


def refuse_future(field: str, at: datetime | None, now: datetime) -> None:
    if at and at > now + CLOCK_SKEW:
        raise Invalid(field, "is more than a day ahead")


def _as_turn(
    owner: Owner, session_id: str, message: Message, settings: Settings, now: datetime
) -> Record:
    role = "tool" if message.role == "function" else message.role
    text, metadata, at = message.text, message.metadata, message.at or now
    if settings.redact:
        text, metadata = redact(text), redact_json(metadata)
    own_id = message.id or generated_id()
    return Record(
        id="",
        tenant=owner.tenant,
        user_id=owner.user_id,
        kind="turn",
        tier="working",
        text=text,
        at=at,
        sources=(
            Source(session_id=session_id, id=own_id, turn="", at=at, undated=message.undated),
        ),
        importance=settings.turn_importance if message.importance is None else message.importance,
        importance_given=message.importance is not None,
        role=role,
        name=message.name or None,
        metadata=metadata,
        fingerprint=tag(role, message.name or "", text),
        arrived=now.timestamp(),
    )


def _sort_out(
    parts: Parts, session: Session, turns: list[Record], prompted: bool
) -> tuple[list[Record], list[str]]:
    """The new turns, each given its place in the session, and the ids of the duplicates."""
    duplicates: list[str] = []
    if (opening := resend.opening(turns)) and session.length:
        trail = parts.sessions.trail(session)
        again = resend.repeated_run([mark for mark, _ in trail], [t.fingerprint for t in opening])
        if (prompted or len(opening) > 2) and [mark for mark, _ in trail] == [
            opening[0].fingerprint
        ]:
            again = range(1)  # a whole chat, sent after its first message went alone
        duplicates = [trail[place][1] for place in again]
    seen, new = dict(session.fingerprints), list[Record]()
    for turn in turns[len(duplicates) :]:
        source = turn.sources[0]
        if source.id not in seen:
            seen[source.id] = turn.fingerprint
            id = turn_id(session.run, session.length + len(new) + 1)
            new.append(replace(turn, id=id, sources=(replace(source, turn=id),)))
        elif seen[source.id] == turn.fingerprint:
            duplicates.append(source.id)
        else:
            raise Conflict("messages.id", f"{source.id!r} is already in use, with other content")
    return new, duplicates


def _accept(
    parts: Parts,
    tenant: str,
    request: Publish,
    request_id: str,
    commit: Callable[[Callable[[Pipeline], None], str], object],
) -> Published:
    owner, now = Owner(tenant, request.user_id), parts.clock()
    for place, message in enumerate(request.messages):
        refuse_future(f"messages.{place}.at", message.at, now)
    turns = [
        _as_turn(owner, request.session_id, message, parts.settings, now)
        for message in request.messages
        if message.role not in PROMPT_ROLES
    ]
    prompted = request.messages[0].role in PROMPT_ROLES
    key = parts.sessions.key(owner, request.session_id)
    reply = Published(accepted=[], duplicates=[])

    def step(pipe: Pipeline) -> None:
        session = parts.sessions.read(key, [turn.sources[0].id for turn in turns])
        new, reply.duplicates = _sort_out(parts, session, turns, prompted)
        reply.accepted = [turn.sources[0].id for turn in new]
        if new:
            # Redis may have forgotten the session, so the worker looks for the history again.
            opening = 0 if reply.duplicates else len(resend.opening(new))
            items = [Queued(t, request_id, opening if t is new[0] else 0) for t in new]
            parts.sessions.append(pipe, session, new)
            parts.backlog.enqueue(pipe, owner.key, items, now.timestamp())

    commit(step, key)
    parts.meters.add("turns_accepted", amount=len(reply.accepted))
    return reply


def publish(parts: Parts, tenant: str, request: Publish, request_id: str) -> Published:
    """Drop duplicates, extend the buffer and mark the work due, in one durable step."""
    turns, size, own = parts.backlog.size(Owner(tenant, request.user_id).key)
    settings = parts.settings
    # One user's import may fill half of the backlog, so that everyone else can go on publishing.
    filled = max(turns / settings.backlog_turns, size / settings.backlog_bytes)
    if filled >= 1 or (turns and filled * own / turns >= 0.5):
        raise BacklogFull("the backlog is full")

    def commit(step: Callable[[Pipeline], None], session_key: str) -> None:
        def queued(pipe: Pipeline) -> None:
            pipe.multi()
            step(pipe)

        parts.redis.transaction(queued, session_key)

    return _accept(parts, tenant, request, request_id, commit)


def admit(
    parts: Parts,
    lease: Lease,
    body: bytes | str,
    request_id: str,
    done: Callable[[Pipeline], object],
) -> int:
    """Accept an inbox entry, or park it, in the same step as `done`. Counts the new turns."""

    def commit(step: Callable[[Pipeline], None], session_key: str) -> None:
        lease.commit(step, done, watching=[session_key])

    try:
        if len(body) > limits.BODY_BYTES:
            raise Invalid(None, f"the entry is larger than {limits.BODY_BYTES:,} bytes")
        entry = InboxEntry.model_validate(json.loads(body))
        return len(_accept(parts, entry.tenant, entry, request_id, commit).accepted)
    except ValidationError as error:
        reason = explain(error.errors()).message
    except Invalid as error:
        reason = f"{error.field}: {error}" if error.field else str(error)
    except (ValueError, RecursionError):
        reason = "the entry needs a field named json that holds valid JSON"

    text = body.decode(errors="replace") if isinstance(body, bytes) else body
    tenant, user_id = _claimed_owner(text)
    kept = redact(replace_surrogates(text)) if parts.settings.redact else replace_surrogates(text)
    work = Parked(
        stage="inbox", tenant=tenant, user_id=user_id, reason=reason, at=parts.clock(), body=kept
    )
    lease.commit(done, partial(parts.parking.add, work=work))
    log.warning("inbox_entry_parked", request_id=request_id)
    return 0


def ids_in(body: str, field: str) -> list[str]:
    """A field's values in an entry that may not be valid JSON."""
    values = re.findall(rf'"{field}"\s*:\s*("(?:[^"\\]|\\.){{1,2000}}+"|\d{{1,256}})', body)
    with suppress(ValueError):
        return [replace_surrogates(str(json.loads(value, strict=False))) for value in values]
    return []


def _claimed_owner(body: str) -> tuple[str, str | None]:
    """Whose a bad entry is, as far as it says, so that erasing the user takes it too."""
    tenant = next(filter(TENANT.fullmatch, ids_in(body, "tenant")), "default")
    return tenant, next((id for id in ids_in(body, "user_id") if len(id) <= limits.ID_CHARS), None)


def _inbox(parts: Parts, command: str, *span: object) -> list[tuple[str, bytes]]:
    # Undecoded, because anything at all may have been written there.
    entries = parts.redis.execute_command(  # type: ignore[no-untyped-call]
        command, INBOX_STREAM, *span, **{NEVER_DECODE: True}
    )
    return [
        (id.decode(), fields.get(b"json", b" ".join(fields.values()))) for id, fields in entries
    ]


def inbox_end(parts: Parts) -> str | None:
    return next((id for id, _ in _inbox(parts, "XREVRANGE", "+", "-", "COUNT", 1)), None)


def drain_inbox(parts: Parts, up_to: str = "+", *, wait: bool = False) -> bool:
    """Accept a batch of entries, oldest first. Says whether there were any."""
    if not _inbox(parts, "XRANGE", "-", up_to, "COUNT", 1):
        return False
    lease = parts.leases.wait_for("inbox") if wait else parts.leases.take("inbox")
    if lease is None:
        return False
    with lease:
        for id, body in _inbox(parts, "XRANGE", "-", up_to, "COUNT", INBOX_BATCH):
            admit(parts, lease, body, f"inbox-{id}", lambda p, id=id: p.xdel(INBOX_STREAM, id))  # type: ignore[misc]
    parts.wake("index")
    return True


def catch_up(parts: Parts) -> None:
    """Read every entry that is in the inbox now."""
    end = inbox_end(parts)
    while end and drain_inbox(parts, end, wait=True):
        pass
