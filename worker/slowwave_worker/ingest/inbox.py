"""Accepting what backends wrote to the inbox stream. Owners take turns, however long it is."""

import json
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import structlog
from pydantic import ValidationError

from slowwave import limits
from slowwave.fields import TENANT, replace_surrogates
from slowwave.problems import explain
from slowwave.requests import InboxEntry
from slowwave_worker.bodies import refuse_too_many_values
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.scope import Scope
from slowwave_worker.errors import Contended, Invalid
from slowwave_worker.ingest.accept import Incoming, Publisher, admit
from slowwave_worker.language.redaction import redact
from slowwave_worker.storage.redis.database import Transaction
from slowwave_worker.storage.redis.flags import Flag
from slowwave_worker.storage.redis.inbox import Entry, InboxStream
from slowwave_worker.storage.redis.parking import Parked, Parking

log = structlog.get_logger()

ROUND_ENTRIES, ROUND_BYTES = 200, 200_000


class Listed(NamedTuple):
    id: str
    size: int


class Addressed(msgspec.Struct):
    user_id: str
    tenant: str = "default"


@dataclass(frozen=True)
class InboxReader:
    stream: InboxStream
    publisher: Publisher
    parking: Parking
    needs_compaction: Flag
    on_accepted: Callable[[], object]

    def drain(self, longest_s: float) -> None:
        """Accept entries, those that arrive meanwhile too, until none is left or time is up."""
        lines, last_id, end = dict[Owner, deque[Listed]](), "0", time.monotonic() + longest_s
        while time.monotonic() < end:
            for entry in self.stream.after(last_id):
                lines.setdefault(claimed_owner(entry.body), deque()).append(_listed(entry))
                last_id = entry.id
            if not lines:
                return
            self._accept_round(lines)

    def catch_up(self, tenant: str | None, user_id: str | None = None) -> None:
        """Accept the entries that are there now: one user's, one tenant's or everyone's."""
        for _ in self.catching_up(tenant, user_id):
            pass

    def catching_up(self, tenant: str | None, user_id: str | None) -> Iterator[None]:
        """The same, yielding after each round."""
        lines: dict[Owner, deque[Listed]] = defaultdict(deque)
        for entry in self.stream.after("0"):
            owner = claimed_owner(entry.body)
            if tenant in (None, owner.tenant) and user_id in (None, owner.user_id):
                lines[owner].append(_listed(entry))
        while lines:
            self._accept_round(lines)
            yield

    def _accept_round(self, lines: dict[Owner, deque[Listed]]) -> None:
        """Take an entry from each owner in turn, and accept them all in one write."""
        ids, size = list[str](), 0
        while lines and len(ids) < ROUND_ENTRIES and size < ROUND_BYTES:
            owner = next(iter(lines))
            line = lines.pop(owner)
            entry = line.popleft()
            ids.append(entry.id)
            size += entry.size
            if line:
                lines[owner] = line
        while entries := self.stream.get(ids):  # another reader may take some, or all
            with suppress(Contended):
                with self.publisher.database.transaction() as transaction:
                    for taken in entries:
                        self.stream.remove(transaction, taken)
                    accepted = self.accept(transaction, entries)
                self.publisher.metrics.add("turns_accepted", amount=accepted)
                self.on_accepted()
                return

    def accept(self, transaction: Transaction, entries: Sequence[Entry]) -> int:
        """Queue each entry's turns, or park it. Returns the number of new turns."""
        sessions: dict[tuple[Owner, str], list[tuple[Entry, Incoming]]] = defaultdict(list)
        for entry in entries:
            try:
                incoming = self._read(entry)
            except Invalid as error:
                self._park(transaction, entry, error)
                continue
            sessions[incoming.owner, incoming.session_id].append((entry, incoming))
            if incoming.had_secrets:
                self.needs_compaction.set_in(transaction, "secret")

        accepted = 0
        for requests in sessions.values():
            session, items = self.publisher.read_session([r for _, r in requests]), []
            for entry, incoming in requests:
                try:
                    items += admit(session, incoming)[1]
                except Invalid as error:
                    self._park(transaction, entry, error)
            self.publisher.save(transaction, session, items)
            accepted += len(items)
        return accepted

    def _read(self, entry: Entry) -> Incoming:
        if len(entry.body) > limits.BODY_BYTES:
            raise Invalid(None, f"the entry is larger than {limits.BODY_BYTES:,} bytes")
        refuse_too_many_values(entry.body)
        try:
            request = InboxEntry.model_validate(json.loads(entry.body))
        except ValidationError as error:
            raise Invalid(None, explain(error.errors()).message) from None
        except ValueError, RecursionError:
            raise Invalid(
                None, "the entry needs a field named json that holds valid JSON"
            ) from None
        return self.publisher.prepare(request.tenant, request, f"inbox-{entry.id}")

    def _park(self, transaction: Transaction, entry: Entry, error: Invalid) -> None:
        text, owner = entry.body.decode(errors="replace"), claimed_owner(entry.body)
        kept = redact(text) if self.publisher.settings.redact else text
        if kept != text:
            self.needs_compaction.set_in(transaction, "secret")
        work = Parked(
            stage="inbox",
            tenant=owner.tenant,
            user_id=owner.user_id or None,
            reason=f"{error.field}: {error}" if error.field else str(error),
            at=self.publisher.clock(),
            body=kept,
        )
        self.parking.add(transaction, work)
        log.warning("inbox_entry_parked", request_id=f"inbox-{entry.id}")


def _listed(entry: Entry) -> Listed:
    return Listed(entry.id, len(entry.body))


def ids_in(body: str, field: str) -> list[str]:
    """A field's values in an entry that may not be valid JSON."""
    values = re.findall(rf'"{field}"\s*:\s*("(?:[^"\\]|\\.){{1,2000}}+"|\d{{1,256}})', body)
    with suppress(ValueError):
        return [replace_surrogates(str(json.loads(value, strict=False))) for value in values]
    return []


def may_lie_in(scope: Scope, body: str) -> bool:
    """For an entry that may not be valid JSON, and may have a `space` in its metadata too."""
    return any(map(scope.has_space, ids_in(body, "space"))) or scope.has_space(None)


def claimed_owner(body: bytes) -> Owner:
    """Whose an entry is, as far as it says, so that erasing the user takes a broken one too."""
    try:
        addressed = msgspec.json.decode(body, type=Addressed)
        tenants, user_ids = [addressed.tenant], [addressed.user_id]
    except ValueError, RecursionError, msgspec.MsgspecError:
        text = body.decode(errors="replace")
        tenants, user_ids = ids_in(text, "tenant"), ids_in(text, "user_id")
    tenant = next(filter(TENANT.fullmatch, tenants), "default")
    return Owner(tenant, next((id for id in user_ids if len(id) <= limits.ID_CHARS), ""))
