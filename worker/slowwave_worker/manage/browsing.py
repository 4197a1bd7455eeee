"""Reading what is stored, other than by recall."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime
from itertools import islice
from typing import TypeVar

import msgspec

from slowwave.replies import Memories, MemoryDetail, User, Users
from slowwave.requests import ListMemories, ListUsers
from slowwave_worker import views
from slowwave_worker.distil.statements import with_history
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.ids import Owner, tenant_of
from slowwave_worker.domain.record import STATEMENT_KINDS, Record
from slowwave_worker.domain.supersession import held_at
from slowwave_worker.errors import NO_SUCH_MEMORY, Invalid, NotFound
from slowwave_worker.parts import Parts
from slowwave_worker.storage.qdrant.points import LIVE, PROFILE, TURNS, Shelf, in_session, of_kind

T = TypeVar("T")

SOURCE_TURNS_SHOWN = 50


def _cursor(place: object) -> str:
    return urlsafe_b64encode(msgspec.json.encode(place)).decode().rstrip("=")


def _place(cursor: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(urlsafe_b64decode(cursor + "=="), type=shape)
    except (ValueError, msgspec.MsgspecError):
        raise Invalid("cursor", "is not one that this server gave") from None


def owner_of(parts: Parts, tenant: str, id: str) -> str:
    """Whose a memory is. To every other tenant it does not exist."""
    owner = parts.store.owners_of([id]).get(id, "")
    if tenant_of(owner) != tenant:
        raise NotFound(NO_SUCH_MEMORY)
    return owner


def detail(parts: Parts, tenant: str, id: str) -> MemoryDetail:
    shelves = parts.store.of(owner_of(parts, tenant, id))
    record = shelves.get([id]).get(id)
    if record is None or record.forgotten:
        raise NotFound(NO_SUCH_MEMORY)
    chain = (
        with_history(shelves, [record])
        if record.kind in STATEMENT_KINDS or record.superseded_by
        else []
    )
    history = sorted((other for other in chain if other.id != id), key=lambda other: other.at)
    cited = [source.turn for source in record.sources[-SOURCE_TURNS_SHOWN:] if source.turn != id]
    found = shelves.get(cited)
    turns = [turn for id in cited if (turn := found.get(id)) and not turn.forgotten]
    return views.detail(record, history, turns, parts.settings, parts.clock())


def profile(parts: Parts, owner: Owner, as_of: datetime | None) -> list[Record]:
    """The profile now, or as it stood at a moment."""
    now, entries = parts.clock(), parts.store.of(owner).find(PROFILE, ["distilled"])
    held = [r for r in entries if (held_at(r, as_of) if as_of else not r.is_outdated(now))]
    return sorted(held, key=lambda record: (record.kind, record.attribute or "", record.at))


def memories(parts: Parts, tenant: str, request: ListMemories) -> Memories:
    now, kinds = parts.clock(), request.kind
    after = _place(request.cursor, tuple[float, str]) if request.cursor else None
    shelves: tuple[Shelf, ...] = LIVE
    labels = [in_session(request.session_id)] if request.session_id else []
    if kinds == ["turn"] or request.tier == "working":
        shelves = TURNS
    elif (kinds and "turn" not in kinds) or request.tier == "semantic":
        shelves, labels = ("distilled",), labels or [*map(of_kind, kinds)]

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

    mine = parts.store.of(Owner(tenant, request.user_id))
    found = mine.newest_first(shelves, labels, after and after[0], max(request.limit + 2, 200))
    page = list(islice(filter(wanted, found), request.limit + 1))
    return Memories(
        memories=[views.memory(record, parts.settings, now) for record in page[: request.limit]],
        next_cursor=_cursor(place(page[-2])) if len(page) > request.limit else None,
    )


def users(parts: Parts, tenant: str, request: ListUsers) -> Users:
    after = _place(request.cursor, str) if request.cursor else ""
    page = list(islice(parts.store.accounts(tenant, request.prefix, after), request.limit + 1))
    return Users(
        users=[
            User(
                user_id=a.user_id,
                last_at=a.last_at,
                records=parts.store.of(Owner(tenant, a.user_id)).count(),
            )
            for a in page[: request.limit]
        ],
        next_cursor=_cursor(page[-2].user_id) if len(page) > request.limit else None,
    )
