"""Erasing a user, a session or a turn, wherever on its way it may be."""

from collections.abc import Callable

import structlog
from msgspec.structs import replace

from slowwave.replies import Erased
from slowwave.requests import Erase
from slowwave_worker.domain.ids import Owner
from slowwave_worker.domain.record import Record
from slowwave_worker.ingest import intake
from slowwave_worker.manage.forgetting import forget_turns, interrupting
from slowwave_worker.parts import Parts
from slowwave_worker.storage.ledger import NEEDS_COMPACTION, Ledger, erased_notice
from slowwave_worker.storage.qdrant.points import TURNS, from_turn, in_session

log = structlog.get_logger()

ERASURE_NOTICE_S = 7 * 86_400


def _erase_parked(
    ledger: Ledger, owner: Owner, request: Erase, chosen: Callable[[Record], bool], buried: set[str]
) -> int:
    parts, count = ledger.parts, 0
    named = {"session_id": request.session_id, "id": request.turn_id}
    pipe = parts.redis.pipeline()
    for work in parts.parking.scan(*owner):
        waiting = tuple(w for w in work.waiting if request.session_id and w.turn_id not in buried)
        queued = tuple(item for item in work.queued if not chosen(item.turn))
        is_named = all(id in intake.ids_in(work.body, field) for field, id in named.items() if id)
        left = replace(work, waiting=waiting, queued=queued, body="" if is_named else work.body)
        parts.parking.remove(pipe, work)
        count += work.turns
        if left.waiting or left.queued or left.body:
            parts.parking.add(pipe, left)
            count -= left.turns
    pipe.execute()
    return count


def erase(parts: Parts, tenant: str, request: Erase) -> Erased:
    owner, session_id, turn_id = Owner(tenant, request.user_id), request.session_id, request.turn_id

    def chosen(turn: Record) -> bool:
        source = turn.sources[0]
        return session_id in (None, source.session_id) and turn_id in (None, source.id)

    parts.store.ping()
    intake.catch_up(parts)
    with interrupting(parts, owner.key) as ledger:
        parts.meters.post(NEEDS_COMPACTION, "erasure")
        shelves = ledger.shelves
        if session_id is None:
            erased = Erased(turns=shelves.count(TURNS), distilled=shelves.count(["distilled"]))
            parts.meters.post(erased_notice(owner.key), ledger.lease.token, ERASURE_NOTICE_S)
            parts.sessions.erase(owner)
            queued = parts.backlog.withdraw(owner.key, ledger.lease, chosen)
            parts.backlog.erase_rest(owner.key)
            shelves.erase()
            parts.store.sync()
            turns = []
        else:
            found = ledger.find(
                [from_turn(session_id, turn_id) if turn_id else in_session(session_id)]
            )
            queued = parts.backlog.withdraw(owner.key, ledger.lease, chosen)
            turns = [record for record in found if record.kind == "turn"]
            derived = [record for record in found if record.kind != "turn"]
            erased = Erased(
                turns=len(turns), distilled=forget_turns(ledger, turns + queued, derived)
            )
            ledger.commit()
        erased.queued = len(queued)
        erased.parked = _erase_parked(ledger, owner, request, chosen, {turn.id for turn in turns})
    log.info("erased", owner=owner.key, **erased.model_dump())
    return erased
