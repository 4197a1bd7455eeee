"""The signals that say how well each candidate answers a query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowwave_worker.domain.ids import PLACE_BITS, PLACE_MASK, position_of
from slowwave_worker.domain.record import Record, last_turn_id
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import name_hashes
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.encoders.encoder import QueryVectors, Scale
from slowwave_worker.language.cues import Cue
from slowwave_worker.language.dates import Period
from slowwave_worker.recall.excerpt import LONG_TURN_CHARS
from slowwave_worker.recall.hits import AFTER, BEFORE, OFFSETS, TWO_AFTER, TWO_BEFORE, Hits, Numbers
from slowwave_worker.recall.query import Query
from slowwave_worker.storage.search import StoredPassage, vectors_of

Signals = dict[str, Numbers]

NEAR_DAYS = 5
MOST_QUERY_WORDS = 32


class Candidate(NamedTuple):
    record: Record
    passage: StoredPassage

    @property
    def text(self) -> str:
        """The whole record, or the best passage of a long turn."""
        text, span = self.record.text, self.passage.span
        is_long = self.record.kind == "turn" and len(text) > LONG_TURN_CHARS
        return text[slice(*span)].strip() if is_long and span else text


@dataclass
class Shortlist:
    query: Query
    candidates: list[Candidate]
    vectors: Floats
    signals: Signals
    crowd: int  # how many records were hit at all


def _days_off(record: Record, periods: Sequence[Period]) -> int:
    said = {moment.date() for moment in (record.at, record.said_at)}
    own = [*(Period(day, day) for day in said), *record.happened]
    return min(period.days_from(mine) for period in periods for mine in own)


def measure(
    query: Query, asked: QueryVectors, hits: Hits, candidates: list[Candidate], scale: Scale
) -> Shortlist:
    records = [candidate.record for candidate in candidates]
    vectors = vectors_of([candidate.passage for candidate in candidates], len(asked.dense))
    own = hits.rows(hits.slots_of(position_of(record.id) for record in records))
    # A distilled record is judged in the setting of the turn that last said it.
    slots = hits.slots_of(position_of(last_turn_id(record)) for record in records)
    around = hits.around(slots)
    dense, sparse = hits.dense[around], hits.sparse[around]
    match = hits.match[own]

    def column(values: Sequence[object]) -> Numbers:
        return np.array(values, float)

    def in_session(values: Numbers) -> Numbers:
        return np.maximum(hits.per_session(values, slots, np.maximum), values[own])

    reply = column([isinstance(record, Turn) and record.role != "user" for record in records])
    cues = np.array([record.cues for record in records])
    has = {cue: ((cues & cue.value) > 0) * (1 - reply) for cue in Cue}
    dated = column([bool(record.happened) for record in records]) * (1 - reply)
    days_off = column([_days_off(r, query.periods) if query.periods else 1e3 for r in records])
    speakers = [name_hashes((r.name if isinstance(r, Turn) else r.subject) or "") for r in records]
    before = dense[:, BEFORE] + sparse[:, BEFORE]
    two_before = dense[:, TWO_BEFORE] + sparse[:, TWO_BEFORE]
    follows_question = (cues & Cue.FOLLOWS_QUESTION.value) > 0
    signals = {
        "closeness": scale.closeness(np.maximum(vectors @ asked.dense, hits.cosine[own])),
        "dense": hits.dense[own],
        "keywords": hits.sparse[own],
        "dense_2_before": dense[:, TWO_BEFORE],
        "keywords_2_before": sparse[:, TWO_BEFORE],
        "dense_before": dense[:, BEFORE],
        "keywords_before": sparse[:, BEFORE],
        "dense_after": dense[:, AFTER],
        "dense_2_after": dense[:, TWO_AFTER],
        "answers_question": before * follows_question,
        "question_closeness": scale.closeness(hits.cosine[around[:, BEFORE]]).clip(0)
        * follows_question,
        "raises_topic": np.maximum(match - np.maximum(before, two_before), 0),
        "session_best": in_session(hits.match),
        "session_dense": in_session(hits.dense),
        "session_keywords": in_session(hits.sparse),
        "session_crowding": np.log1p(
            np.maximum(hits.per_session(hits.match**2, slots, np.add), match**2)
        ),
        "opens_session": column((slots & PLACE_MASK) == 1) * (1 - reply),
        "first_named_speaker": column([any(t in s for t in query.speakers[:1]) for s in speakers]),
        "named_speaker": column([any(t in s for t in query.speakers) for s in speakers]),
        "reply": reply,
        "reply_asked_for": reply * query.about_assistant,
        "in_period": column(days_off == 0),
        "near_period": np.exp(-days_off / NEAR_DAYS),
        "dated": dated,
        "dated_for_when": dated * query.wants_time,
        "time_words_for_when": has[Cue.TIME_WORDS] * query.wants_time,
        "first_person": has[Cue.FIRST_PERSON],
        "ends_asking": has[Cue.ENDS_ASKING],
        "number": has[Cue.NUMBER],
        "number_for_amount": has[Cue.NUMBER] * query.wants_amount,
        "name": has[Cue.NAME],
        "name_for_which": has[Cue.NAME] * query.wants_name,
    }
    if asked.words is not None and any(candidate.passage.word_signs for candidate in candidates):
        signals |= _late_interaction(asked.words[:MOST_QUERY_WORDS], candidates, slots)
    return Shortlist(query, candidates, vectors, signals, len(hits.slots) - 1)


def _late_interaction(words: Floats, candidates: list[Candidate], slots: np.ndarray) -> Signals:
    """How much of the query, word by word, a turn covers: alone, or with those near it."""
    width = -(-words.shape[1] // 8)
    blobs = [candidate.passage.word_signs or bytes(width) for candidate in candidates]
    bits = np.unpackbits(np.frombuffer(b"".join(blobs), np.uint8).reshape(-1, width), axis=1)
    signed = 2 * (bits[:, : words.shape[1]].astype(np.float32) @ words.T) - words.sum(axis=1)
    starts = np.cumsum([0, *(len(blob) // width for blob in blobs[:-1])])
    best = np.maximum.reduceat(signed, starts) / np.sqrt(words.shape[1])

    # A word that most candidates match tells them apart least.
    stands_out = np.maximum(best - np.median(best, axis=0), 0)
    stands_out /= stands_out.max(axis=0) + 1e-6
    rarity = 1 / np.sqrt((stands_out**2).sum(axis=0).clip(1))
    spread = best.max(axis=0) - best.mean(axis=0) + 1e-6
    apart = slots[None, :] - slots[:, None]

    def covered(values: Numbers, weights: Numbers, among: np.ndarray) -> Numbers:
        return np.asarray((among[:, :, None] * values).max(axis=1) @ (weights / weights.sum()))

    with_before = (apart == 0) | (apart == -1)
    same_session = (slots[None, :] >> PLACE_BITS) == (slots[:, None] >> PLACE_BITS)
    return {
        "words": best.mean(axis=1),
        "words_with_before": covered(best, spread, with_before),
        "words_in_session": covered(best, spread, same_session),
        "rare_words_with_before": covered(stands_out, rarity, with_before),
        "rare_words_nearby": covered(stands_out, rarity, np.abs(apart) <= OFFSETS[-1]),
        "rare_words_in_session": covered(stands_out, rarity, same_session),
    }
