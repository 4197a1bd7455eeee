"""Links statements to their later words as turns are distilled, so that recall pays nothing.

Nothing is embedded here. A statement's stored vector is compared with a sentence as a whole, and
with its nearest word, so that "cheese" meets "I'm vegan" however much else the turn says.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from slowwave_worker.domain import later_words
from slowwave_worker.domain.base import LaterWords
from slowwave_worker.domain.ids import id_at, position_of
from slowwave_worker.domain.record import only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.embedders import Floats, unit
from slowwave_worker.encoders.encoder import Encoder, QueryVectors
from slowwave_worker.language.speech import remarks
from slowwave_worker.language.text import passage_spans
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.search import Search, vectors_of, word_vectors_of
from slowwave_worker.storage.unit_of_work import UnitOfWork

NEAREST_TURNS, NEAREST_STATEMENTS = 8, 8
WORD_TO_PASSAGE = 0.6  # two sentences are alike in more than their matter, as a word is not


class Remark(NamedTuple):
    turn: Turn
    text: str
    whole: Floats
    words: Floats  # a row for each

    def cosines(self, vectors: Floats) -> Floats:
        nearest_word = (vectors @ self.words.T).max(axis=1)
        return np.asarray((vectors @ self.whole + nearest_word) / 2)


def link_later_words(work: UnitOfWork, turn_ids: Iterable[str], encoder: Encoder) -> None:
    """For turns whose own statements have been committed."""
    standing = [s for s in work.current(work.stored.statements()) if not s.superseded_by]
    if not standing:
        return
    _, passages = work.stored.get_with_passages(statement.id for statement in standing)
    vectors = vectors_of([passages[statement.id] for statement in standing], encoder.dimensions)
    read = set(turn_ids)
    is_new = [any(source.turn_id in read for source in s.sources) for s in standing]
    read.update(_read_before(work.stored, vectors[is_new]))
    turns = [turn for turn in only(Turn, work.get(read)) if turn.role == "user" and turn.distiller]
    understood = {(source.turn_id, source.quote) for s in standing for source in s.sources}

    found: dict[str, list[LaterWords]] = defaultdict(list)
    for remark in _remarks(work.stored, turns, encoder):
        # One more taste or allergy, which the rules have read, outdates nothing.
        if (remark.turn.id, remark.text) not in understood or later_words.is_news(remark.text):
            closeness = encoder.scale.similarity(remark.cosines(vectors))
            for statement, words in _closest(remark, standing, closeness):
                found[statement.id].append(words)
    for statement in only(Statement, work.get(found)):
        said = found[statement.id]
        # The turns that said it are recalled too, and are just as much out of date.
        for record in work.get([statement.id, *(source.turn_id for source in statement.sources)]):
            work.put(replace(record, later=later_words.worth_keeping(record, said)))


def _read_before(stored: Repository, new_statements: Floats) -> Iterator[str]:
    """Turns on their matters. Some may have come later but been read first, as in an import."""
    search = Search(("user_turns",), "meaning", NEAREST_TURNS)
    for found in stored.search([(QueryVectors("", vector), search) for vector in new_statements]):
        yield from (id_at(position) for position, _ in found.addresses)


def _remarks(stored: Repository, turns: Sequence[Turn], encoder: Encoder) -> Iterator[Remark]:
    pieces = {
        id_at(position_of(turn.id), number): (turn, text, told)
        for turn in turns
        if (said := remarks(turn.text))
        for number, (start, end) in enumerate(passage_spans(turn.text))
        if (text := turn.text[start:end]) and (told := [each for each in said if each in text])
    }
    _, passages = stored.get_with_passages(pieces, words=True)
    for id, passage in passages.items():
        turn, text, told = pieces[id]
        [whole] = vectors_of([passage], encoder.dimensions)
        words = word_vectors_of(passage, encoder.dimensions)
        for remark in told:
            own = words[encoder.words_of(remark, text)]
            if not len(words):  # an embeddings endpoint gives none
                yield Remark(turn, remark, whole, WORD_TO_PASSAGE * whole[None])
            elif len(own):
                mean = whole if len(own) == len(words) else unit(own.mean(axis=0))
                yield Remark(turn, remark, mean, own)


def _closest(
    remark: Remark, statements: Sequence[Statement], closeness: Floats
) -> Iterator[tuple[Statement, LaterWords]]:
    turn, weights = remark.turn, closeness + later_words.weight_of_wording(remark.text)
    for place in np.argsort(-weights)[:NEAREST_STATEMENTS]:
        statement, rounded = statements[place], round(float(weights[place]), 2)
        words = LaterWords(turn.id, turn.said_at, remark.text, rounded, turn.undated, turn.metadata)
        if statement.speaker == turn.speaker and later_words.may_outdate(words, statement):
            yield statement, words
