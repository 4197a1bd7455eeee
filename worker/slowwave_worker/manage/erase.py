"""Erasing a user, a space, a session or a turn, wherever on its way it may be."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import structlog
from msgspec.structs import replace

from slowwave.replies import Erased
from slowwave.requests import Erase
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Record, Stored, only
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.segment import Segment
from slowwave_worker.domain.turn import Turn
from slowwave_worker.ingest.inbox import InboxReader, ids_in, may_lie_in
from slowwave_worker.manage.forget import Forgetter
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.redis.database import Transaction
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.index_queue import IndexQueue
from slowwave_worker.storage.redis.parking import Parked, Parking
from slowwave_worker.storage.redis.reconcile_queue import ReconcileQueue
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.search import TURNS
from slowwave_worker.storage.store import Store
from slowwave_worker.storage.unit_of_work import UnitOfWork

log = structlog.get_logger()


@dataclass(frozen=True)
class Eraser:
    store: Store
    forgetter: Forgetter
    inbox: InboxReader
    sessions: Sessions
    index_queue: IndexQueue
    distil_queue: DistilQueue
    reconcile_queue: ReconcileQueue
    parking: Parking
    flags: Flags

    def erase(self, tenant: str, request: Erase) -> Erased:
        owner = Owner(tenant, request.user_id)
        scope = Scope.exactly(owner.key, request.space)
        self.store.ping()
        self.inbox.catch_up(tenant, request.user_id)
        with self.store.writing(owner.key) as work:
            queued = [
                turn for turn in self.index_queue.turns(owner.key) if covers(scope, request, turn)
            ]
            if request.session_id or scope.spaces:
                erased = self._erase_part(work, scope, request, queued)
            else:
                erased = self._erase_user(work, owner, queued)
        log.info("erased", owner=owner.key, **erased.model_dump())
        return erased

    def _erase_user(self, work: UnitOfWork, owner: Owner, queued: Sequence[Turn]) -> Erased:
        stored, parked = work.stored, self.parking.all(owner.key)
        erased = Erased(
            turns=stored.count(TURNS),
            distilled=stored.count(("distilled",)),
            queued=len(queued),
            parked=sum(each.turns for each in parked),
        )
        with work.lease.transaction() as transaction:
            self.store.erasures.add(transaction, owner.key, work.lease.fence)
            self.flags.note_retraction(transaction, owner.key)
            self.sessions.erase(transaction, owner)
            self._dequeue(transaction, owner.key, queued)
            self.distil_queue.erase(transaction, owner.key)
            self.reconcile_queue.erase(transaction, owner.key)
            for each in parked:
                self.parking.remove(transaction, each)
        stored.erase()
        stored.sync()
        with work.lease.transaction() as transaction:
            self.store.users.remove(transaction, owner)
            self.store.feed.erase(transaction, owner)
            self.flags.note_retraction(transaction, owner.key)
        return erased

    def _erase_part(
        self, work: UnitOfWork, scope: Scope, request: Erase, queued: Sequence[Turn]
    ) -> Erased:
        owner_key = scope.owner_key
        records: list[Record] = work.current(named_records(self.store.reading(scope), request))
        turns = only(Turn, records)
        held = (item.turn for each in self.parking.all(owner_key) for item in each.queued)
        unstored = [*queued, *(turn for turn in held if covers(scope, request, turn))]
        with self.forgetter.retracting(work) as retraction:
            if request.session_id:
                distilled = retraction.forget_turns([*turns, *unstored])
            else:
                retraction.forget_space([*records, *unstored])
                distilled = len(records) - len(turns)

        erased = Erased(turns=len(turns), distilled=distilled, queued=len(queued))
        with work.lease.transaction() as transaction:
            self._dequeue(transaction, owner_key, queued)
            for each in self.parking.all(owner_key):
                left = _what_is_left(each, scope, request, {turn.id for turn in turns})
                if left != each:
                    erased.parked += each.turns - (left.turns if left else 0)
                    self.parking.remove(transaction, each)
                    if left:
                        self.parking.add(transaction, left)
            self.flags.needs_compaction.set_in(transaction, "erasure")
        return erased

    def _dequeue(self, transaction: Transaction, owner_key: str, turns: Sequence[Turn]) -> None:
        """An index job may have read them already, so it loses its lease."""
        self.index_queue.withdraw(transaction, owner_key, [turn.id for turn in turns])
        self.index_queue.jobs.revoke(transaction, owner_key)


def named_records(stored: Repository, request: Erase) -> Iterable[Stored]:
    if not request.session_id:
        return stored.records()
    if request.turn_id:
        return stored.from_message(request.session_id, request.turn_id)
    return stored.in_session(request.session_id)


def covers(scope: Scope, request: Erase, turn: Turn) -> bool:
    in_session = scope.has_space(turn.space) and request.session_id in (None, turn.session_id)
    return in_session and request.turn_id in (None, turn.message_id)


def _what_is_left(
    parked: Parked, scope: Scope, request: Erase, erased_ids: Collection[str]
) -> Parked | None:
    if parked.segment:
        turns = tuple(turn for turn in parked.segment.turns if turn.turn_id not in erased_ids)
        if turns == parked.segment.turns:
            return parked
        return replace(parked, segment=Segment(turns)) if turns else None
    if parked.queued:
        queued = tuple(item for item in parked.queued if not covers(scope, request, item.turn))
        return replace(parked, queued=queued) if queued else None
    named = {"session_id": request.session_id, "id": request.turn_id}
    is_named = all(id in ids_in(parked.body, field) for field, id in named.items() if id)
    return None if is_named and may_lie_in(scope, parked.body) else parked
