"""The routes that read and edit what is stored."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Query

from slowwave.replies import Erased, Graph, Memories, Memory, MemoryDetail, Profile, Users
from slowwave.requests import AsOf, Change, Erase, ListMemories, ListUsers, Remember
from slowwave_api.http.access import Admin, Caller, Publisher, Reader
from slowwave_api.http.errors import documented
from slowwave_worker import views
from slowwave_worker.domain.ids import Owner
from slowwave_worker.domain.record import Record
from slowwave_worker.errors import NO_SUCH_MEMORY, NotFound
from slowwave_worker.manage import browsing, editing, erasure

router = APIRouter(tags=["memories"])


async def _memory_id(id: str) -> str:
    try:
        return str(UUID(id))
    except ValueError:
        raise NotFound(NO_SUCH_MEMORY) from None


MemoryId = Annotated[str, Depends(_memory_id)]


def _shown(caller: Caller, record: Record) -> Memory:
    return views.memory(record, caller.parts.settings, caller.parts.clock())


def _profile(caller: Caller, request: AsOf) -> list[Record]:
    return browsing.profile(caller.parts, Owner(caller.tenant, request.user_id), request.as_of)


@router.get("/profile")
def profile(caller: Reader, request: Annotated[AsOf, Query()]) -> Profile:
    """The user's facts, preferences and constraints, now or as they stood at `as_of`."""
    return Profile(memories=[_shown(caller, record) for record in _profile(caller, request)])


@router.get("/graph")
def graph(caller: Reader, request: Annotated[AsOf, Query()]) -> Graph:
    """The profile as subjects, values and the relations between them."""
    return views.graph(_profile(caller, request))


@router.get("/memories")
def list_memories(caller: Reader, request: Annotated[ListMemories, Query()]) -> Memories:
    """A user's memories of every kind and status, newest first."""
    return browsing.memories(caller.parts, caller.tenant, request)


@router.post("/memories", status_code=201)
def remember(caller: Publisher, request: Remember) -> Memory:
    """Write one memory. It merges with, or supersedes, what is there as a distilled one would."""
    return _shown(caller, editing.remember(caller.parts, caller.tenant, request))


@router.get("/memories/{id}", responses=documented(404))
def read_memory(caller: Reader, id: MemoryId) -> MemoryDetail:
    """One memory, with its history, source turns, decay and distance from promotion."""
    return browsing.detail(caller.parts, caller.tenant, id)


@router.patch("/memories/{id}", responses=documented(404))
def change_memory(caller: Admin, id: MemoryId, request: Change) -> Memory:
    """Correct, pin or reweigh a memory. A `status` of `active` restores or wakes it."""
    return _shown(caller, editing.change(caller.parts, caller.tenant, id, request))


@router.delete("/memories/{id}", responses=documented(404))
def forget_memory(caller: Admin, id: MemoryId) -> Erased:
    """Forget a memory for good. A statement's words are struck from the turns that said it."""
    return editing.forget(caller.parts, caller.tenant, id)


@router.post("/erase")
def erase(caller: Admin, request: Erase) -> Erased:
    """Erase a user, a session or a turn, with all that is queued, parked or derived from it."""
    return erasure.erase(caller.parts, caller.tenant, request)


@router.get("/users")
def list_users(caller: Admin, request: Annotated[ListUsers, Query()]) -> Users:
    """The tenant's users, in the order of their ids."""
    return browsing.users(caller.parts, caller.tenant, request)
