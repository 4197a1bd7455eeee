"""Merges what a distiller claims into what is already stored."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from slowwave_worker.distil.claims import Claim, as_record
from slowwave_worker.distil.statements import revise
from slowwave_worker.domain import lifecycle, supersession
from slowwave_worker.domain.record import STATEMENT_KINDS, Record
from slowwave_worker.encoders.embedders import Floats, unit
from slowwave_worker.encoders.encoder import Probe, Scale
from slowwave_worker.language.text import differ_in_detail
from slowwave_worker.storage.ledger import Ledger
from slowwave_worker.storage.qdrant.points import DENSE, from_turn, of_kind
from slowwave_worker.storage.qdrant.repository import Search, Shelves

RESTATEMENT = 0.9
REWORDING = 0.7  # enough, between two statements drawn from one turn


def nearest_statements(
    shelves: Shelves, vectors: Sequence[Floats], each: int
) -> list[list[tuple[str, float]]]:
    search = Search(("distilled",), DENSE, each, labels=[*map(of_kind, STATEMENT_KINDS)])
    found = shelves.search([(Probe(vector), search) for vector in vectors])
    return [[(str(hit.id), hit.score) for hit in hits] for hits in found]


def merge(ledger: Ledger, turn_ids: list[str], claims: list[Claim]) -> None:
    """Whatever was distilled from these turns before makes way, so a retry adds no second copy."""
    name, turns = ledger.parts.distiller.name, ledger.shelves.get(turn_ids).values()
    ledger.put(*(replace(turn, distiller=name) for turn in ledger.track(turns)))
    labels = [from_turn(*turn.own_id) for turn in turns]
    earlier = ledger.shelves.find(labels, ["distilled", "forgotten"])
    stale = [record for record in ledger.track(earlier) if not _is_tended(record)]
    records = [as_record(claim, name) for claim in claims]

    # An episode that was forgotten or tended stands, and none is written in its place.
    standing = (r for r in earlier if r.kind == "episode" and r not in stale)
    summarised = {source.turn for episode in standing for source in episode.sources}
    ledger.delete(*(record for record in stale if record.kind == "episode"))
    ledger.put(*(r for r in records if r.kind == "episode" and r.sources[0].turn not in summarised))

    before = [record for record in stale if record.kind != "episode"]
    remaining = supersession.without_turns(before, set(turn_ids))
    gone = {record.id for record in before} - {record.id for record in remaining}
    added = _as_restatements(ledger, [r for r in records if r.kind != "episode"], gone)
    stored = {record.id for record in revise(ledger, before, remaining + added)}

    for claim, record in zip(claims, records, strict=True):
        for cited in ledger.get(claim.cites if record.id in stored else ()):
            citers = tuple(id for id in cited.cited_by if id not in gone)
            ledger.put(lifecycle.cite(replace(cited, cited_by=citers), record))


def _is_tended(record: Record) -> bool:
    """Whether someone has used it or edited it, which distilling again must not undo."""
    retired = record.ends and not record.passing
    return bool(record.pinned or record.uses or record.revisions or record.restored_at or retired)


def _restates(new: Record, old: Record, cosine: float, reread: bool, scale: Scale) -> bool:
    same_value = not new.attribute or supersession.gist(new) <= supersession.terms(old.text)
    return (
        cosine >= scale.cosine_at(REWORDING if reread else RESTATEMENT)
        and (reread or same_value)
        and supersession.are_comparable(new, old)
        and old.id not in new.replaces
        and not differ_in_detail(new.text, old.text)
    )


def _as_restatements(ledger: Ledger, new: list[Record], gone: set[str]) -> list[Record]:
    """Give a statement the wording of one that means the same, so that settling merges them."""
    scale = ledger.parts.encoder.scale
    vectors = [unit(np.sum([p.dense for p in ledger.encoded[r.text]], axis=0)) for r in new]
    nearest = nearest_statements(ledger.shelves, vectors, 3)
    stored = {
        r.id: r for r in ledger.get(id for hits in nearest for id, _ in hits if id not in gone)
    }
    worded: list[Record] = []
    for record, vector, hits in zip(new, vectors, nearest, strict=True):
        others = [(stored[id], cosine) for id, cosine in hits if id in stored]
        others += [(other, float(vector @ v)) for other, v in zip(worded, vectors, strict=False)]
        turn = record.sources[0].turn
        same = (
            other.text
            for other, cosine in others
            for reread in [other.id in stored and any(s.turn == turn for s in other.sources)]
            if _restates(record, other, cosine, reread, scale)
        )
        worded.append(replace(record, text=next(same, record.text)))
    return worded
