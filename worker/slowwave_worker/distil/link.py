"""Links statements to their later words as turns are distilled, so that recall pays nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from slowwave_worker.domain import later_words
from slowwave_worker.domain.base import LaterWords
from slowwave_worker.domain.ids import id_at
from slowwave_worker.domain.record import only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.encoders.encoder import Encoder, QueryVectors
from slowwave_worker.language.speech import SIGN_OF_CHANGE, remarks
from slowwave_worker.storage.search import Search, vectors_of
from slowwave_worker.storage.unit_of_work import UnitOfWork

NEAREST = 8
FRAME_MARGIN = 0.08  # so short a text is somewhat close to everything
MOST_REMARKS_A_TURN = 4


def link_later_words(work: UnitOfWork, turn_ids: Iterable[str], encoder: Encoder) -> None:
    """For turns whose own statements have been committed."""
    turns = [turn for turn in only(Turn, work.get(turn_ids)) if turn.role == "user"]
    made = only(Statement, work.stored.distilled_from(turns))
    turns += _read_before(work, made, encoder)
    found: dict[str, list[LaterWords]] = defaultdict(list)
    for statement, words in _matches(work, turns, made, encoder):
        found[statement.id].append(words)
    for statement in only(Statement, work.get(found)):
        # The turns that said it are recalled too, and are just as much out of date.
        for record in work.get([statement.id, *(source.turn_id for source in statement.sources)]):
            work.put(
                replace(record, later=later_words.latest([*record.later, *found[statement.id]]))
            )


def _read_before(work: UnitOfWork, made: Sequence[Statement], encoder: Encoder) -> list[Turn]:
    """Turns near the new statements that came later, but were read first, as in an import."""
    summary = work.stored.summary()
    old = [s.id for s in made if summary and summary.last_at and s.said_at < summary.last_at]
    _, passages = work.stored.get_with_passages(old)
    search = Search(("user_turns",), "meaning", NEAREST)
    vectors = vectors_of(list(passages.values()), encoder.dimensions)
    hits = work.stored.search([(QueryVectors("", vector), search) for vector in vectors])
    near = work.get(id_at(position) for found in hits for position, _ in found.addresses)
    return [turn for turn in only(Turn, near) if turn.distiller]


def _matches(
    work: UnitOfWork, turns: Sequence[Turn], made: Sequence[Statement], encoder: Encoder
) -> Iterator[tuple[Statement, LaterWords]]:
    understood = {source.quote for statement in made for source in statement.sources}
    said = [
        (turn, remark)
        for turn in {turn.id: turn for turn in turns}.values()
        for remark in _worth_linking(turn, understood)
    ]
    if not said or not work.stored.count(("distilled",)):
        return
    vectors = _vectors(work, said, encoder)
    said = [(turn, remark) for turn, remark in said if remark in vectors]
    nearest = work.stored.nearest_statements([vectors[remark] for _, remark in said], NEAREST)
    near = {s.id: s for s in only(Statement, work.get(id for ids in nearest for id in ids))}
    has_a_change = any(SIGN_OF_CHANGE.search(remark) for _, remark in said)
    single = [s for s in work.stored.profile() if s.exclusive] if has_a_change else []
    frames = _frames([s for s in single if not s.superseded_by], encoder)
    near |= {statement.id: statement for statement in single}
    unrelated = encoder.scale.unrelated
    for (turn, remark), cosines in zip(said, nearest, strict=True):
        for id, frame in frames.items() if SIGN_OF_CHANGE.search(remark) else ():
            cosines[id] = max(cosines.get(id, 0), float(frame @ vectors[remark]) - FRAME_MARGIN)
        for statement in filter(None, map(near.get, cosines)):
            closeness = round((cosines[statement.id] - unrelated) / (1 - unrelated), 2)
            words = LaterWords(turn.id, turn.said_at, remark, closeness, turn.undated)
            if (
                statement.speaker == turn.speaker
                and not statement.superseded_by
                and later_words.follows(words, statement)
                and later_words.is_on_the_matter(remark, statement, closeness)
            ):
                yield statement, words


def _embedded(texts: Iterable[str], encoder: Encoder) -> dict[str, Floats]:
    return {text: found[0].dense for text, found in encoder.passages([*texts]).items() if found}


def _vectors(
    work: UnitOfWork, said: Sequence[tuple[Turn, str]], encoder: Encoder
) -> dict[str, Floats]:
    """By remark. One that is its whole turn has been embedded already."""
    whole = {turn.id: remark for turn, remark in said if remark == turn.text}
    _, stored = work.stored.get_with_passages(whole)
    found = vectors_of([*stored.values()], encoder.dimensions)
    vectors = {whole[id]: vector for id, vector in zip(stored, found, strict=True)}
    return vectors | _embedded((remark for _, remark in said if remark not in vectors), encoder)


def _frames(statements: Sequence[Statement], encoder: Encoder) -> dict[str, Floats]:
    """By id, each one less its value. A new job is close to "I work at", and far from Fjordlab."""
    texts = {s.id: s.text.replace(s.value, "") for s in statements if s.value}
    vectors = _embedded(texts.values(), encoder)
    return {id: vectors[text] for id, text in texts.items() if text in vectors}


def _worth_linking(turn: Turn, understood: set[str]) -> list[str]:
    """News first. One more taste or allergy, which the rules have read, outdates nothing."""
    news = [remark for remark in remarks(turn.text) if later_words.is_news(remark)]
    others = [r for r in remarks(turn.text) if r not in news and r not in understood]
    others = [r for r in others if r == turn.text or later_words.tells_an_event(r)]
    return [*news, *others][:MOST_REMARKS_A_TURN]
