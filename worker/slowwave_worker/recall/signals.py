"""The signals that say how well each candidate answers a query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slowwave_worker.domain.ids import PLACE_MASK, position_of
from slowwave_worker.domain.record import Record, last_turn_id
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import name_hashes
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.encoders.encoder import QueryVectors, Scale
from slowwave_worker.language.cues import Cue
from slowwave_worker.language.dates import Period
from slowwave_worker.recall.excerpt import LONG_TURN_CHARS
from slowwave_worker.recall.hits import AFTER, BEFORE, TWO_AFTER, TWO_BEFORE, Hits, Numbers
from slowwave_worker.recall.late_interaction import word_signals
from slowwave_worker.recall.query import Query
from slowwave_worker.storage.search import StoredPassage, vectors_of

Signals = dict[str, Numbers]
AtHand = dict[int, Record | None]  # by position, all that was read; None where there is nothing

NEAR_DAYS = 5


class Candidate(NamedTuple):
    position: int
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
    at_hand: AtHand
    slots: NDArray[np.int64]  # where each was said, as `Hits` numbers places
    vectors: Floats
    signals: Signals
    crowd: int  # how many records were hit at all


def _days_off(record: Record, periods: Sequence[Period]) -> int:
    said = {moment.date() for moment in (record.at, record.said_at)}
    own = [*(Period(day, day) for day in said), *record.happened]
    return min(period.days_from(mine) for period in periods for mine in own)


def measure(
    query: Query,
    asked: QueryVectors,
    hits: Hits,
    candidates: list[Candidate],
    at_hand: AtHand,
    scale: Scale,
) -> Shortlist:
    records = [candidate.record for candidate in candidates]
    vectors = vectors_of([candidate.passage for candidate in candidates], len(asked.dense))
    own_slots = hits.slots_of([candidate.position for candidate in candidates])
    own = hits.rows(own_slots)
    # A distilled record is judged in the setting of the turn that last said it.
    slots = own_slots.copy()
    distilled = [n for n, record in enumerate(records) if not isinstance(record, Turn)]
    slots[distilled] = hits.slots_of(position_of(last_turn_id(records[n])) for n in distilled)
    around = hits.around(slots)
    dense, sparse = hits.dense[around], hits.sparse[around]
    match = hits.match[own]

    def column(values: Sequence[object] | NDArray[np.bool]) -> Numbers:
        return np.array(values, float)

    def in_session(values: Numbers) -> Numbers:
        return np.maximum(hits.per_session(values, slots, np.maximum), values[own])

    reply = column([isinstance(record, Turn) and record.role != "user" for record in records])
    cues = np.array([record.cues for record in records])
    has = {cue: ((cues & cue.value) > 0) * (1 - reply) for cue in Cue}
    dated = column([bool(record.happened) for record in records]) * (1 - reply)
    days_off = column([_days_off(r, query.periods) if query.periods else 1e3 for r in records])
    speakers = [(r.name if isinstance(r, Turn) else r.subject) or "" for r in records]

    def is_among(named: Sequence[int]) -> Numbers:
        names = {name for name in set(speakers) if not set(named).isdisjoint(name_hashes(name))}
        return column([speaker in names for speaker in speakers])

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
        "first_named_speaker": is_among(query.speakers[:1]),
        "named_speaker": is_among(query.speakers),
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
    word_signs = [candidate.passage.word_signs for candidate in candidates]
    if asked.words is not None and any(word_signs):
        signals |= word_signals(asked.words, word_signs, slots)
    return Shortlist(query, candidates, at_hand, slots, vectors, signals, len(hits.slots) - 1)
