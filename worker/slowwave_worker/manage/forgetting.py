"""Forgetting stored memories, with everything derived from them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from slowwave.replies import Erased
from slowwave_worker.distil import rules as rules_distiller
from slowwave_worker.distil.claims import as_record
from slowwave_worker.distil.statements import revise
from slowwave_worker.domain.ids import id_at, neighbour, position_of
from slowwave_worker.domain.record import Record, Revision
from slowwave_worker.domain.supersession import gist, without_turns
from slowwave_worker.language import dates
from slowwave_worker.language.text import sentences, terms
from slowwave_worker.parts import Parts
from slowwave_worker.storage.ledger import NEEDS_COMPACTION, Ledger, writing
from slowwave_worker.storage.qdrant.points import SPARSE, from_turn, linked_to
from slowwave_worker.storage.qdrant.repository import Search

MOST_ECHOES = 500
SECOND_PERSON = re.compile(r"\byour?\b", re.IGNORECASE)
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
    labels = [from_turn(*turn.own_id) for turn in turns]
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


def _rederive(ledger: Ledger, derived: Sequence[Record], unsaid: set[str]) -> None:
    statements = [record for record in derived if record.kind != "episode"]
    revise(ledger, statements, without_turns(statements, unsaid))
    for episode in derived:
        if episode.kind == "episode":
            _resummarise(ledger, episode)


def forget_turns(ledger: Ledger, turns: Sequence[Record], derived: Sequence[Record]) -> int:
    """Bury the turns, and drop or rebuild what was derived. Says how many of those went."""
    ledger.bury(*turns)
    _rederive(ledger, derived, {turn.id for turn in turns})
    gone = {r.id for r in derived} - {r.id for r in ledger.get(r.id for r in derived)}
    _uncite(ledger, gone)
    ledger.parts.sessions.rewrite([turn.tombstone() for turn in turns])
    return len(gone)


def _echoes(ledger: Ledger, statement: Record) -> dict[str, list[str]]:
    """By turn, the sentences in which the assistant said a statement back to the user."""
    probe = ledger.parts.encoder.probe(statement.value or statement.text)
    [hits] = ledger.shelves.search([(probe, Search(["replied"], SPARSE, MOST_ECHOES))])
    replies = {neighbour(source.turn, 1) for source in statement.sources}
    meaning = gist(statement)
    return {
        turn.id: [
            sentence
            for sentence in sentences(turn.text)
            if meaning <= terms(sentence) and (turn.id in replies or SECOND_PERSON.search(sentence))
        ]
        for turn in ledger.get([*replies, *(id_at(position_of(hit.id)[0]) for hit in hits)])
        if turn.role != "user" and turn.at >= statement.at
    }


def strike(ledger: Ledger, statement: Record, *, keep_as_revision: bool) -> None:
    """Take a statement's words out of the turns that said it, and the replies that echoed it."""
    quotes = {source.turn: source.quote for source in statement.sources if source.quote}
    echoes, struck = _echoes(ledger, statement), []
    # An earlier correction may have left the words in these turns' revisions.
    said_in = {source.turn for source in statement.sources}
    said_in |= {neighbour(turn, 1) for turn in said_in}
    for turn in ledger.get([*said_in, *echoes]):
        text = turn.text
        for words in filter(None, [quotes.get(turn.id), *echoes.get(turn.id, ())]):
            text = text.replace(words, STRUCK)
        if text != turn.text or (turn.revisions and not keep_as_revision and turn.id in said_in):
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
    ledger.put(turn)
    _rederive(ledger, _derived_from(ledger, [turn]), {turn.id})
