"""Reading what is stored, other than by recall."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import msgspec

from slowwave.replies import Graph, Memories, MemoryDetail, Profile, User, Users
from slowwave.requests import AsOf, ListMemories, ListUsers
from slowwave_worker import views
from slowwave_worker.distil.revise import with_history
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.entities import Directory
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.errors import NO_SUCH_MEMORY, Invalid, NotFound
from slowwave_worker.storage.search import LIVE, TURNS
from slowwave_worker.storage.store import Store

T = TypeVar("T")

SOURCE_TURNS_SHOWN = 50
SMALLEST_BATCH = 200


def _cursor(place: object) -> str:
    return urlsafe_b64encode(msgspec.json.encode(place)).decode().rstrip("=")


def _place(cursor: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(urlsafe_b64decode(cursor + "=="), type=shape)
    except (ValueError, msgspec.MsgspecError):
        raise Invalid("cursor", "is not one that this server gave") from None


@dataclass(frozen=True)
class Browser:
    store: Store
    policy: Policy
    clock: Clock

    def detail(self, tenant: str, id: str) -> MemoryDetail:
        stored = self.store.of(self.store.owner_key_of(tenant, id))
        if (record := stored.get([id]).get(id)) is None:
            raise NotFound(NO_SUCH_MEMORY)
        successor = stored.get(filter(None, [record.superseded_by])).values()
        chain = with_history(stored, only(Statement, [record, *successor]))
        history = sorted((other for other in chain if other.id != id), key=lambda other: other.at)
        cited = [s.turn_id for s in record.sources[-SOURCE_TURNS_SHOWN:] if s.turn_id != id]
        turns = list(filter(None, map(stored.get(cited).get, cited)))
        return views.detail(record, history, turns, self.policy, self.clock())

    def profile(self, tenant: str, request: AsOf) -> Profile:
        now, entries = self.clock(), self._profile(tenant, request)
        return Profile(memories=[views.memory(entry, self.policy, now) for entry in entries])

    def graph(self, tenant: str, request: AsOf) -> Graph:
        # A name may have been given in a note, or in an entry that is history by now.
        stored = self.store.of(Owner(tenant, request.user_id).key)
        return views.graph(self._profile(tenant, request), Directory(stored.statements()))

    def _profile(self, tenant: str, request: AsOf) -> list[Statement]:
        now, moment = self.clock(), request.as_of
        entries = self.store.of(Owner(tenant, request.user_id).key).profile()
        held = [s for s in entries if (s.held_at(moment) if moment else not s.is_outdated(now))]
        return sorted(held, key=lambda entry: (entry.kind, entry.attribute or "", entry.at))

    def memories(self, tenant: str, request: ListMemories) -> Memories:
        now, kinds = self.clock(), request.kind
        after = _place(request.cursor, tuple[float, str]) if request.cursor else None
        only_turns = kinds == ["turn"] or request.tier == "working"
        no_turns = bool(kinds and "turn" not in kinds) or request.tier == "semantic"

        def place(record: Record) -> tuple[float, str]:
            return record.said_at.timestamp(), record.id

        def wanted(record: Record) -> bool:
            return (
                (after is None or place(record) < after)
                and record.kind in (kinds or [record.kind])
                and request.tier in (None, record.tier)
                and request.type in (None, record.type)
                and request.pinned in (None, record.pinned)
                and request.status in (None, lifecycle.status(record, now))
            )

        found = self.store.of(Owner(tenant, request.user_id).key).newest_first(
            TURNS if only_turns else ("distilled",) if no_turns else LIVE,
            session_id=request.session_id,
            kinds=kinds if no_turns else (),
            until=after and after[0],
            batch=max(request.limit + 2, SMALLEST_BATCH),
        )
        page = list(islice(filter(wanted, found), request.limit + 1))
        return Memories(
            memories=[views.memory(record, self.policy, now) for record in page[: request.limit]],
            next_cursor=_cursor(place(page[-2])) if len(page) > request.limit else None,
        )

    def users(self, tenant: str, request: ListUsers) -> Users:
        after = _place(request.cursor, str) if request.cursor else ""
        page = self.store.summaries(tenant, request.prefix, after, request.limit + 1)
        return Users(
            users=[
                User(
                    user_id=s.user_id, last_at=s.last_at, records=self.store.of(s.owner.key).count()
                )
                for s in page[: request.limit]
            ],
            next_cursor=_cursor(page[-2].user_id) if len(page) > request.limit else None,
        )
