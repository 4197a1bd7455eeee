"""What an erasure or a forgetting would do: the real retraction is staged, and never committed."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from slowwave.replies import Consequences, Memory
from slowwave.requests import Preview
from slowwave_worker import views
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.manage.erase import covers, named_records
from slowwave_worker.manage.retraction import Retraction
from slowwave_worker.storage.redis.index_queue import IndexQueue
from slowwave_worker.storage.redis.parking import Parking
from slowwave_worker.storage.search import TURNS
from slowwave_worker.storage.store import Store

MOST_SHOWN = 100


@dataclass(frozen=True)
class Previewer:
    store: Store
    encoder: Encoder
    index_queue: IndexQueue
    parking: Parking
    policy: Policy
    clock: Clock

    def preview(self, tenant: str, request: Preview) -> Consequences:
        scope = Scope.exactly(Owner(tenant, request.user_id).key, request.space)
        stored, now = self.store.reading(scope), self.clock()
        queued = 0 if request.ids else self._unstored_turns(scope, request)
        if not (request.ids or request.session_id):
            turns, distilled = stored.count(TURNS), stored.count(("distilled",))
            return Consequences(turns=turns, distilled=distilled, queued=queued)

        with self.store.writing(scope.owner_key) as work:
            by_id = stored.get(map(str, request.ids or ())).values()
            records: list[Record] = work.current(
                by_id if request.ids else named_records(stored, request)
            )
            retraction = Retraction(work, self.encoder, now)
            if request.ids:
                retraction.forget(records)
            else:
                retraction.forget_turns(only(Turn, records))
            staged = work.before_and_after()

        going = [old for old, new in staged if new is None]
        staying = [(old, new) for old, new in staged if new]
        revived = (new for old, new in staying if old.is_outdated(now) and not new.is_outdated(now))
        turns = len(only(Turn, going))
        return Consequences(
            turns=turns,
            distilled=len(going) - turns,
            queued=queued,
            going=self._shown(going, now),
            reworded=self._shown((new for old, new in staying if new.text != old.text), now),
            returning=self._shown(only(Statement, revived), now),
        )

    def _unstored_turns(self, scope: Scope, request: Preview) -> int:
        parked = (item.turn for work in self.parking.all(scope.owner_key) for item in work.queued)
        waiting = [*self.index_queue.turns(scope.owner_key), *parked]
        return sum(covers(scope, request, turn) for turn in waiting)

    def _shown(self, records: Iterable[Record], now: datetime) -> list[Memory]:
        turns_last = sorted(records, key=lambda record: (record.kind == "turn", record.at))
        return [views.memory(record, self.policy, now) for record in turns_last[:MOST_SHOWN]]
