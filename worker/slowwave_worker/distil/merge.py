"""Merges extractions into what is stored. Doing so twice changes nothing more than once does."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from slowwave_worker.distil.reading import with_second_name
from slowwave_worker.distil.revise import revise
from slowwave_worker.domain import lifecycle, supersession
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.record import Stored, only
from slowwave_worker.domain.segment import Segment
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.embedders import unit
from slowwave_worker.encoders.encoder import Scale
from slowwave_worker.language.text import differ_in_detail
from slowwave_worker.storage.unit_of_work import UnitOfWork

RESTATEMENT = 0.9
REWORDING = 0.7  # enough, between two statements drawn from one turn
NEAREST_COMPARED = 3


def texts_of(segments: Iterable[Segment]) -> list[str]:
    """What has to be embedded before these can be merged."""
    extractions = [segment.extraction for segment in segments if segment.extraction]
    return [record.text for e in extractions for record in (*e.statements, *e.episodes)]


def merge(work: UnitOfWork, segments: Sequence[Segment], scale: Scale) -> list[str]:
    """Returns the ids of the statements that these segments made, or made again."""
    extractions = [segment.extraction for segment in segments if segment.extraction]
    readers = {t.turn_id: s.extraction.distiller for s in segments if s.extraction for t in s.turns}
    turns = only(Turn, work.get(readers))
    earlier = work.stored.distilled_from(turns)

    def is_storable(record: Statement | Episode) -> bool:
        has_its_turns = all(source.turn_id in live for source in record.sources)
        return has_its_turns and bool(work.passages[record.text])

    live = {turn.id for turn in turns}
    _merge_episodes(work, [r for e in extractions for r in e.episodes if is_storable(r)], earlier)
    statements = {r.id: r for e in extractions for r in e.statements if is_storable(r)}
    stored_ids = _merge_statements(work, list(statements.values()), only(Statement, earlier), scale)

    cites = {id: cited for extraction in extractions for id, cited in extraction.cites.items()}
    for id in stored_ids & cites.keys():
        work.put(*(lifecycle.cite(cited, statements[id]) for cited in work.get(cites[id])))
    work.put(*(replace(turn, distiller=readers[turn.id]) for turn in work.get(live)))
    return [record.id for record in work.get(stored_ids) if _turn_ids([record]) & live]


def _is_tended(record: Statement | Episode) -> bool:
    """Whether someone has used it or edited it, which distilling again must not undo."""
    if isinstance(record, Statement) and (
        record.restorations or (record.ends and not record.temporary)
    ):
        return True
    return bool(record.pinned or record.uses or record.revisions or record.cited_by)


def _turn_ids(records: Iterable[Stored]) -> set[str]:
    return {source.turn_id for record in records for source in record.sources}


def _merge_episodes(work: UnitOfWork, new: Sequence[Episode], earlier: Sequence[Stored]) -> None:
    """A new episode takes the place of an older one, unless that was forgotten or tended."""
    replaceable = [old for old in work.current(only(Episode, earlier)) if not _is_tended(old)]
    summarised = _turn_ids(r for r in earlier if r.kind == "episode" and r not in replaceable)
    new = [episode for episode in new if episode.sources[0].turn_id not in summarised]
    covered = _turn_ids(new)
    work.delete(*(old for old in replaceable if _turn_ids([old]) & covered))
    work.put(*new)


def _merge_statements(
    work: UnitOfWork, new: Sequence[Statement], earlier: Sequence[Statement], scale: Scale
) -> set[str]:
    """What was distilled from these turns before stays, unless a new statement says it too."""
    found = work.stored.get_stored(statement.id for statement in new)
    # A try that died may have stored these, and not yet have linked them to what they supersede.
    half_stored = work.current(only(Statement, found.values()))
    new = [statement for statement in new if statement.id not in found]

    reread: dict[str, Statement] = {}
    for place, statement in enumerate(new):
        for old in work.current(earlier):
            if old.id not in found and _says_again(statement, old):
                reread[old.id] = old
                new[place] = _inheriting(new[place], old)
    remaining = supersession.without_turns(reread.values(), _turn_ids(new))
    gone = reread.keys() - {statement.id for statement in remaining}
    added = _as_restatements(work, new, gone, scale)
    resolved = revise(work, [*reread.values(), *half_stored], [*remaining, *half_stored, *added])
    return {statement.id for statement in resolved}


def _says_again(new: Statement, old: Statement) -> bool:
    """Whether another distiller has read the same point from the same turn."""
    return (
        new.distiller != old.distiller
        and not _is_tended(old)
        and not _turn_ids([new]).isdisjoint(_turn_ids([old]))
        and supersession.are_comparable(new, old)
        and supersession.gist(old) <= supersession.terms(new.text)
        # "Grows peanuts" has the value of "I'm allergic to peanuts", and is another point.
        and (old.attribute is None or supersession.share_a_topic(with_second_name(new), old))
    )


def _inheriting(new: Statement, old: Statement) -> Statement:
    """A second reading never demotes a constraint, nor lets the next one take its place."""
    if old.kind != "constraint":
        return new
    return replace(new, kind="constraint", exclusive=old.exclusive)


def _restates(new: Statement, old: Statement, cosine: float, reread: bool, scale: Scale) -> bool:
    same_value = not new.attribute or supersession.gist(new) <= supersession.terms(old.text)
    return (
        cosine >= scale.cosine_at(REWORDING if reread else RESTATEMENT)
        and same_value
        and supersession.are_comparable(new, old)
        and old.id not in new.replaces
        and not differ_in_detail(new.text, old.text)
    )


def _as_restatements(
    work: UnitOfWork, new: Sequence[Statement], gone: Collection[str], scale: Scale
) -> list[Statement]:
    """Give a statement the wording of one that means the same, so that resolving merges them."""
    vectors = [unit(np.sum([p.dense for p in work.passages[s.text]], axis=0)) for s in new]
    nearest = work.stored.nearest_statements(vectors, NEAREST_COMPARED)
    near = work.get(id for cosines in nearest for id in cosines if id not in gone)
    stored = {statement.id: statement for statement in only(Statement, near)}
    worded: list[Statement] = []
    for statement, vector, cosines in zip(new, vectors, nearest, strict=True):
        others = [(stored[id], cosine) for id, cosine in cosines.items() if id in stored]
        others += [(other, float(vector @ v)) for other, v in zip(worded, vectors, strict=False)]
        first_turn = statement.sources[0].turn_id
        for other, cosine in others:
            reread = other.id in stored and first_turn in _turn_ids([other])
            if _restates(statement, other, cosine, reread, scale):
                worded.append(replace(statement, text=other.text))
                break
        else:
            worded.append(statement)
    return worded
