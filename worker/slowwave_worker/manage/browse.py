"""Reading what is stored, other than by recall."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from slowwave.replies import Graph, Memories, MemoryDetail, Profile, Spaces, User, Users
from slowwave.requests import AsOf, ListMemories, ListUsers
from slowwave_worker import views
from slowwave_worker.distil.revise import with_history
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.entities import Directory
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import only
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.statement import Statement
from slowwave_worker.errors import NO_SUCH_MEMORY, NotFound
from slowwave_worker.manage.listing import listed
from slowwave_worker.manage.paging import cursor_at, place_of, read_cursor
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.store import Store

SOURCE_TURNS_SHOWN = 50
SPACES_SHOWN = 100


@dataclass(frozen=True)
class Browser:
    store: Store
    policy: Policy
    clock: Clock

    def detail(self, holder: str, id: str) -> MemoryDetail:
        stored = self.store.of(self.store.owner_key_of(holder, id))
        if (record := stored.get([id]).get(id)) is None:
            raise NotFound(NO_SUCH_MEMORY)
        successor = stored.get(filter(None, [record.superseded_by])).values()
        chain = with_history(stored, only(Statement, [record, *successor]))
        history = sorted((other for other in chain if other.id != id), key=lambda other: other.at)
        cited = [s.turn_id for s in record.sources[-SOURCE_TURNS_SHOWN:] if s.turn_id != id]
        turns = list(filter(None, map(stored.get(cited).get, cited)))
        return views.detail(record, history, turns, self.policy, self.clock())

    def profile(self, tenant: str, request: AsOf) -> Profile:
        now, entries = self.clock(), self._profile(self._seen(tenant, request), request.as_of)
        return Profile(memories=[views.memory(entry, self.policy, now) for entry in entries])

    def graph(self, tenant: str, request: AsOf) -> Graph:
        # A name may have been given in a note, or in an entry that is history by now.
        stored = self._seen(tenant, request)
        return views.graph(self._profile(stored, request.as_of), Directory(stored.statements()))

    def _seen(self, tenant: str, request: AsOf) -> Repository:
        owner, moment = Owner(tenant, request.user_id), request.as_of or self.clock()
        return self.store.reading(Scope.seen_from(owner, request.space, moment))

    def _profile(self, stored: Repository, moment: datetime | None) -> list[Statement]:
        now, entries = self.clock(), stored.profile()
        held = [s for s in entries if (s.held_at(moment) if moment else not s.is_outdated(now))]
        return sorted(held, key=lambda entry: (entry.kind, entry.attribute or "", entry.at))

    def memories(self, tenant: str, request: ListMemories) -> Memories:
        scope = Scope.exactly(Owner(tenant, request.user_id).key, request.space)
        now, stored = self.clock(), self.store.reading(scope)
        page = list(islice(listed(stored, request, now), request.limit + 1))
        return Memories(
            memories=[views.memory(record, self.policy, now) for record in page[: request.limit]],
            next_cursor=cursor_at(place_of(page[-2])) if len(page) > request.limit else None,
        )

    def spaces(self, tenant: str, user_id: str) -> Spaces:
        found = self.store.of(Owner(tenant, user_id).key).spaces()
        return Spaces(spaces=list(islice(found, SPACES_SHOWN)))

    def users(self, tenant: str, request: ListUsers) -> Users:
        after = read_cursor(request.cursor, str) if request.cursor else ""
        wanted = request.limit + 1
        owners = self.store.users.matching(tenant, request.prefix, request.search, after, wanted)
        page = self.store.summaries(islice(owners, wanted))
        return Users(
            users=[
                User(
                    user_id=s.user_id, last_at=s.last_at, records=self.store.of(s.owner.key).count()
                )
                for s in page[: request.limit]
            ],
            next_cursor=cursor_at(page[-2].user_id) if len(page) > request.limit else None,
        )
