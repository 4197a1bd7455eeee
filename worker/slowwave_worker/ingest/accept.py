"""Accepting turns: each new one is given its place in its session, and queued to be indexed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from slowwave.messages import generated_id
from slowwave.replies import Published
from slowwave.requests import Publish
from slowwave.turns import Said, role_of, turns_of
from slowwave_worker.domain import resend
from slowwave_worker.domain.clock import Clock, refuse_future
from slowwave_worker.domain.identity import fingerprint, text_as_sent
from slowwave_worker.domain.ids import turn_id
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.resend import Known, Sent
from slowwave_worker.domain.turn import Turn
from slowwave_worker.errors import IN_ANOTHER_SPACE, BacklogFull, Conflict, Contended
from slowwave_worker.language.redaction import redact, redact_json
from slowwave_worker.settings import Settings
from slowwave_worker.storage.migration.redaction import as_formerly_redacted
from slowwave_worker.storage.redis.database import Database, RedisFull, Transaction
from slowwave_worker.storage.redis.index_queue import IndexQueue, Queued
from slowwave_worker.storage.redis.metrics import Metrics
from slowwave_worker.storage.redis.sessions import Session, Sessions

ONE_USERS_SHARE = 0.5  # of the backlog, so that during an import everyone else can publish
BACKLOG_SHARE_OF_REDIS = 0.25  # queued turns take about twice their size, and sessions need room
LONGEST_CLOCK_STEP = timedelta(minutes=90)


class Incoming(NamedTuple):
    """A request, checked and redacted. Its turns have no ids yet."""

    owner: Owner
    session_id: str
    space: str | None
    request_id: str
    turns: list[Turn]
    sent: list[Sent]
    had_secrets: bool


@dataclass(frozen=True)
class Publisher:
    database: Database
    sessions: Sessions
    queue: IndexQueue
    metrics: Metrics
    settings: Settings
    clock: Clock

    def publish(self, tenant: str, request: Publish, request_id: str) -> Published:
        """Drop duplicates, extend the buffer and queue the turns, in one durable step."""
        self._refuse_if_full(Owner(tenant, request.user_id))
        incoming = self.prepare(tenant, request, request_id)
        while True:
            with suppress(Contended):
                session = self.read_session([incoming])
                reply, items = admit(session, incoming)
                with self.database.transaction(even_when_full=False) as transaction:
                    self.save(transaction, session, items)
                self.metrics.add("turns_accepted", amount=len(items))
                return reply

    def _refuse_if_full(self, owner: Owner) -> None:
        memory, size = self.database.memory(), self.queue.size(owner.key)
        if memory.is_full:
            raise RedisFull
        most_bytes = self.settings.backlog_bytes
        if memory.limit:
            most_bytes = min(most_bytes, int(memory.limit * BACKLOG_SHARE_OF_REDIS))
        filled = max(size.turns / self.settings.backlog_turns, size.bytes / most_bytes)
        if filled >= 1 or filled * size.owners_turns / max(size.turns, 1) >= ONE_USERS_SHARE:
            raise BacklogFull("the backlog is full")

    def prepare(self, tenant: str, request: Publish, request_id: str) -> Incoming:
        owner, now = Owner(tenant, request.user_id), self.clock()
        for place, message in enumerate(request.messages):
            refuse_future(f"messages.{place}.at", message.at, now)
        said = turns_of(request.messages)
        turns = [as_turn(owner, request.session_id, each, self.settings, now) for each in said]
        turns = [replace(turn, space=request.space) for turn in turns]
        safe = [*map(redacted, turns)] if self.settings.redact else turns
        sent = [*map(self._as_sent, said, safe, strict=True)]
        known = [replace(t, fingerprint=s.fingerprints[0]) for t, s in zip(safe, sent, strict=True)]
        return Incoming(
            owner, request.session_id, request.space, request_id, known, sent, safe != turns
        )

    def _as_sent(self, said: Said, safe: Turn) -> Sent:
        forms = [(safe.role, safe.name, safe.text), (said.role, said.name, said.text)]
        if said.is_first:
            role, name, whole = role_of(said.message), said.message.name, text_as_sent(said.message)
            forms += [(role, name, whole), (role, name, as_formerly_redacted(whole))]
        fingerprints = dict.fromkeys(fingerprint(*form) for form in dict.fromkeys(forms))
        return Sent(safe.message_id, tuple(fingerprints), by_user=safe.role == "user")

    def read_session(self, requests: Sequence[Incoming]) -> Session:
        """As much of one session as is needed to admit these requests."""
        ids = [turn.message_id for request in requests for turn in request.turns]
        whole = any(message.is_anonymous for request in requests for message in request.sent)
        return self.sessions.read(requests[0].owner, requests[0].session_id, ids, whole=whole)

    def save(self, transaction: Transaction, session: Session, items: Sequence[Queued]) -> None:
        if items:
            self.sessions.save(transaction, session)
            self.queue.put(transaction, session.owner.key, items)


def as_turn(owner: Owner, session_id: str, said: Said, settings: Settings, now: datetime) -> Turn:
    message, importance = said.message, said.message.importance
    return Turn(
        id="",
        tenant=owner.tenant,
        user_id=owner.user_id,
        session_id=session_id,
        message_id=said.id or generated_id(),
        role=said.role,
        name=said.name or None,
        text=said.text,
        tier="working",
        at=message.at or now,
        undated=message.undated,
        importance=settings.turn_importance if importance is None else importance,
        importance_given=importance is not None,
        metadata=message.metadata,
        tool_calls=said.tool_calls,
        arrived=now.timestamp(),
    )


def redacted(turn: Turn) -> Turn:
    name = turn.name and redact(turn.name)
    return replace(turn, text=redact(turn.text), name=name, metadata=redact_json(turn.metadata))


def admit(session: Session, incoming: Incoming) -> tuple[Published, list[Queued]]:
    """Append the request's new turns to the session. After a `Conflict` it is as it was."""
    if session.length and session.space != incoming.space:
        raise Conflict("space", IN_ANOTHER_SPACE)
    sent = list(incoming.sent)
    repeated = _repeated(sent, session.known)
    new: list[Turn] = []
    for place, turn in enumerate(incoming.turns):
        if repeated[place] is None:
            previous = repeated[place - 1] if place else None
            new.append(_placed(turn, session, follows=previous and previous.message_id))
            sent[place] = sent[place]._replace(turn_id=new[-1].id)
            session.append(new[-1])

    aliases = {message.turn_id: message.fingerprints[1:] for message in sent}
    items = [Queued(turn, incoming.request_id, aliases=aliases[turn.id]) for turn in new]
    # Redis forgets a session and the store does not, so the worker may have to align it again.
    if any(message.is_anonymous and message.turn_id for message in sent):
        items[0] = replace(items[0], sent=tuple(sent))
    duplicates = [known.message_id for known in repeated if known]
    return Published(accepted=[turn.message_id for turn in new], duplicates=duplicates), items


def _repeated(sent: Sequence[Sent], known: Sequence[Known]) -> list[Known | None]:
    """Also finds an id that the request itself uses twice."""
    repeated, earlier = resend.align(sent, known), dict[str, Known]()
    for place, message in enumerate(sent):
        match = repeated[place] = repeated[place] or earlier.get(message.message_id)
        if match and match.fingerprint not in message.fingerprints:
            cause = f"{message.message_id!r} is already in use, with other content"
            raise Conflict("messages.id", cause)
        earlier[message.message_id] = match or Known(message.message_id, message.fingerprints[0])
    return repeated


def _placed(turn: Turn, session: Session, follows: str | None) -> Turn:
    """A session's order holds, even where a clock stepped back between two of its turns."""
    id = turn_id(session.run, session.length + 1)
    before, is_stamped_here = session.said_at, turn.at.timestamp() == turn.arrived
    stepped_back = before is not None and (
        timedelta() < before - turn.at <= LONGEST_CLOCK_STEP
        or (is_stamped_here and turn.arrived < session.arrived and turn.at < before)
    )
    return replace(
        turn,
        id=id,
        follows=follows,
        arrived=max(turn.arrived, session.arrived),
        not_before=before if stepped_back else None,
    )
