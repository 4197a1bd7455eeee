"""Forgetting a memory, a turn, a session or a user, with everything derived from it."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import structlog
from msgspec.structs import replace

from slowwave.replies import Erased
from slowwave.requests import Erase
from slowwave_worker.distil import rules as rules_distiller
from slowwave_worker.distil.claims import as_record
from slowwave_worker.pipeline import intake
from slowwave_worker.pipeline.ledger import NEEDS_COMPACTION, Ledger, erased_notice, writing
from slowwave_worker.pipeline.parts import Parts
from slowwave_worker.pipeline.statements import revise
from slowwave_worker.rules import dates
from slowwave_worker.rules.ids import Owner, id_at, position_of
from slowwave_worker.rules.record import Record, Revision
from slowwave_worker.rules.supersession import gist, without_turns
from slowwave_worker.rules.text import sentences, terms
from slowwave_worker.stores.parking import Parked
from slowwave_worker.stores.points import TURNS, from_turn, in_session, linked_to

log = structlog.get_logger()

ERASURE_NOTICE_S = 7 * 86_400
STRUCK = "[…]"


@contextmanager
def interrupting(parts: Parts, owner_key: str) -> Iterator[Ledger]:
    """Write, and see to it that no job that has already read the owner's turns can commit."""
    with writing(parts, owner_key) as ledger:
        jobs = (f"index:{owner_key}", f"distil:{owner_key}")
        parts.leases.revoke(*jobs)
        try:
            yield ledger
        finally:
            parts.leases.revoke(*jobs)


def _derived_from(ledger: Ledger, turns: Sequence[Record]) -> list[Record]:
    labels = [from_turn(turn.sources[0].session_id, turn.sources[0].id) for turn in turns]
    return ledger.find(labels, ["distilled"])


def _resummarise(ledger: Ledger, episode: Record) -> None:
    """Write an episode afresh from what is left of its turns."""
    turns = ledger.get(source.turn for source in episode.sources)
    covered = [
        s.quote for record in _derived_from(ledger, turns) for s in record.sources if s.quote
    ]
    if claim := rules_distiller.episode(turns, covered):
        fresh = as_record(claim, rules_distiller.RulesDistiller.name)
        changed = {name: getattr(fresh, name) for name in ("text", "sources", "cues", "distiller")}
        ledger.put(replace(episode, revisions=(), **changed))
    else:
        ledger.delete(episode)


def _uncite(ledger: Ledger, gone: set[str]) -> None:
    for cited in ledger.find([*map(linked_to, gone)], ["distilled"]):
        ledger.put(replace(cited, cited_by=tuple(id for id in cited.cited_by if id not in gone)))


def forget_turns(ledger: Ledger, turns: Sequence[Record], derived: Sequence[Record]) -> int:
    """Bury the turns, and drop or rebuild what was derived. Says how many of those went."""
    ledger.bury(*turns)
    statements = [record for record in derived if record.kind != "episode"]
    revise(ledger, statements, without_turns(statements, {turn.id for turn in turns}))
    for episode in derived:
        if episode.kind == "episode":
            _resummarise(ledger, episode)
    gone = {r.id for r in derived} - {r.id for r in ledger.get(r.id for r in derived)}
    _uncite(ledger, gone)
    ledger.parts.sessions.rewrite([turn.tombstone() for turn in turns])
    return len(gone)


def strike(ledger: Ledger, statement: Record, *, keep_as_revision: bool) -> None:
    """Take a statement's words out of the turns that said it, and of the replies that echoed it."""
    quotes = {source.turn: source.quote for source in statement.sources if source.quote}
    replies = ledger.get(id_at(position_of(turn)[0] + 1) for turn in quotes)
    meaning, struck = gist(statement), []
    for turn in [*ledger.get(quotes), *(reply for reply in replies if reply.role != "user")]:
        echoes = (
            [s for s in sentences(turn.text) if meaning <= terms(s)] if turn.role != "user" else []
        )
        text = turn.text
        for words in filter(None, [quotes.get(turn.id), *echoes]):
            text = text.replace(words, STRUCK)
        if text != turn.text:
            old = (*turn.revisions, Revision(turn.text, ledger.parts.clock()))
            happened = dates.periods(text, turn.at.date()) if turn.happened else ()
            revisions = old if keep_as_revision else ()
            struck.append(replace(turn, text=text, revisions=revisions, happened=happened))
    ledger.put(*struck)
    texts = {turn.id: turn.text for turn in struck}
    for record in _derived_from(ledger, struck):
        if record.kind == "episode":
            _resummarise(ledger, record)
        else:
            sources = tuple(
                s if s.quote in texts.get(s.turn, s.quote) else replace(s, quote="", whole=False)
                for s in record.sources
            )
            ledger.put(replace(record, sources=sources))
    ledger.parts.sessions.rewrite(struck)


def forget(ledger: Ledger, record: Record) -> Erased:
    ledger.parts.meters.post(NEEDS_COMPACTION, "erasure")
    if record.kind == "turn":
        return Erased(
            turns=1, distilled=forget_turns(ledger, [record], _derived_from(ledger, [record]))
        )
    if record.kind != "episode":
        revise(ledger, [record], [])
        strike(ledger, record, keep_as_revision=False)
    _uncite(ledger, {record.id})
    ledger.bury(record)
    return Erased(distilled=1)


def rewrite_turn(ledger: Ledger, turn: Record) -> None:
    """Store a corrected turn, less whatever was distilled from its old words."""
    derived = _derived_from(ledger, [turn])
    statements = [record for record in derived if record.kind != "episode"]
    ledger.put(turn)
    revise(ledger, statements, without_turns(statements, {turn.id}))
    for episode in derived:
        if episode.kind == "episode":
            _resummarise(ledger, episode)


def _mentions(work: Parked, *ids: str | None) -> bool:
    """Whether a bad inbox entry names all of these ids, as far as its text can be trusted."""
    return all(
        any(json.dumps(id, ensure_ascii=ascii) in work.body for ascii in (True, False))
        for id in ids
        if id
    )


def _unpark(
    ledger: Ledger, owner: Owner, request: Erase, chosen: Callable[[Record], bool], buried: set[str]
) -> int:
    parts, count = ledger.parts, 0
    pipe = parts.redis.pipeline()
    unowned = (
        w for w in parts.parking.scan("default") if not w.user_id and _mentions(w, owner.user_id)
    )
    for work in [*parts.parking.scan(*owner), *unowned]:
        waiting = tuple(w for w in work.waiting if request.session_id and w.turn_id not in buried)
        queued = tuple(item for item in work.queued if not chosen(item.turn))
        body = "" if _mentions(work, request.session_id, request.turn_id) else work.body
        left = replace(work, waiting=waiting, queued=queued, body=body)
        parts.parking.remove(pipe, work)
        count += work.turns
        if waiting or queued or body:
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
    end = intake.inbox_end(parts)
    while end and intake.drain_inbox(parts, end, wait=True):
        pass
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
        erased.parked = _unpark(ledger, owner, request, chosen, {turn.id for turn in turns})
    log.info("erased", owner=owner.key, **erased.model_dump())
    return erased
