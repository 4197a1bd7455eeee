"""The records that a listing asks for, in its order, from its cursor on."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import chain, islice, product
from typing import get_args
from uuid import UUID

from slowwave.fields import State, Tier
from slowwave.requests import ListMemories
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.turn import Turn
from slowwave_worker.errors import Invalid, NotFound
from slowwave_worker.manage.paging import SMALLEST_BATCH, Place, place_of, read_cursor
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.search import DISTILLED, LIVE, TURNS


def listed(stored: Repository, request: ListMemories, now: datetime) -> Iterator[Record]:
    after = read_cursor(request.cursor, Place) if request.cursor else None
    wanted = partial(_is_wanted, request, now)
    if request.around or request.order == "oldest":
        return _oldest_first(stored, request, wanted, after)
    return filter(wanted, _newest_first(stored, request, after))


def _is_wanted(request: ListMemories, now: datetime, record: Record) -> bool:
    kinds = request.kind or ["turn" if request.around else record.kind]
    return (
        record.kind in kinds
        and request.tier in (None, record.tier)
        and request.type in (None, record.type)
        and request.pinned in (None, record.pinned)
        and request.status in (None, lifecycle.status(record, now))
    )


def _newest_first(
    stored: Repository, request: ListMemories, after: Place | None
) -> Iterator[Record]:
    """The store leaves out what it can, or a filter that few pass would read every record."""
    no_turns = bool(request.kind) and "turn" not in request.kind
    found = stored.newest_first(
        TURNS if request.kind == ["turn"] else DISTILLED if no_turns else LIVE,
        session_id=request.session_id,
        kinds=request.kind if no_turns else (),
        states=_states(request),
        until=after.said if after else None,
        batch=_batch_for(request),
    )
    return (record for record in found if after is None or place_of(record) < after)


def _states(request: ListMemories) -> list[tuple[Tier, State]]:
    """Each tier and status that will do, or none if any will."""
    tiers = [request.tier] if request.tier else get_args(Tier)
    statuses = [request.status] if request.status else get_args(State)
    return [*product(tiers, statuses)] if request.tier or request.status else []


def _oldest_first(
    stored: Repository, request: ListMemories, wanted: Callable[[Record], bool], after: Place | None
) -> Iterator[Record]:
    """One session: from its start, from a cursor, or from half a page before a turn."""
    centre = _turn_called(stored, request.around, request.session_id) if request.around else None
    if not (session_id := centre.session_id if centre else request.session_id):
        raise Invalid("order", "oldest needs a session_id")
    start, batch = after or (place_of(centre) if centre else None), _batch_for(request)
    since = start.said if start else None
    later = filter(
        wanted, stored.oldest_first(LIVE, session_id=session_id, since=since, batch=batch)
    )
    if start is None:
        return later
    if after:
        return (record for record in later if place_of(record) > after)
    earlier = filter(
        wanted, stored.newest_first(LIVE, session_id=session_id, until=since, batch=batch)
    )
    before = islice((record for record in earlier if place_of(record) < start), request.limit // 2)
    return chain([*before][::-1], (record for record in later if place_of(record) >= start))


def _batch_for(request: ListMemories) -> int:
    return max(request.limit + 2, SMALLEST_BATCH)


def _turn_called(stored: Repository, id: str, session_id: str | None) -> Turn:
    """By the caller's id for it, or by its own."""
    found = stored.from_message(session_id, id) if session_id else []
    with suppress(ValueError):
        found += stored.get([str(UUID(id))]).values()
    for turn in only(Turn, found):
        if session_id in (None, turn.session_id):
            return turn
    raise NotFound("around: there is no turn with that id")
