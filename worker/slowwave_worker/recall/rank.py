"""From signals to relevance between 0 and 1.

A fitted linear model puts the candidates in order. It cannot say whether the best of them is any
good, so that is judged apart, from signals that do not depend on the other candidates.
"""

import json
import math
from importlib.resources import files

import numpy as np

from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import PROFILE_KINDS
from slowwave_worker.language.text import terms
from slowwave_worker.recall.hits import Numbers
from slowwave_worker.recall.query import Query
from slowwave_worker.recall.signals import Shortlist, Signals

WEIGHTS: dict[str, dict[str, float]] = json.loads(
    files(__package__).joinpath("weights.json").read_text()
)

# The fit sees only current turns. These place other records among them.
STATEMENT_LIFT, ADVICE_LIFT = 0.5, 3.0
EPISODE_LIFT, RECAP_LIFT = -3.0, 1.0
SUPERSEDED_TURN_LIFT = -2.0
# Nor does it see small stores or weak matches, where its priors would outweigh the match itself.
CLOSENESS_WHEN_UNSURE = 5.0

# Evidence is the best of the leading candidates': its closeness, plus these for the share of the
# query's words that it has, and for being from the speaker or the period named.
EXAMINED = 8
WORDS_WORTH, POINTER_WORTH = 0.75, 0.5
TERMS_OF_A_PART = 2
QUESTION_SHARE = 0.7  # two questions are close just by being questions
CERTAIN = 1.5
# The more records there are, the closer one of them comes by chance.
ENOUGH_ALONE, ENOUGH_IN_A_CROWD, CROWD = 0.5, 0.85, 128
LESS_IF_EXPECTED = 0.3

SOME_CLOSENESS, ADVICE_CLOSENESS, GOOD_CLOSENESS = 0.3, 0.3, 0.6
FAINT = 0.05
HALF_WAY = 1.2  # relevance is about half this far below the best candidate's merit
LISTED = 0.45  # for each entry, when the whole profile is asked for: too little to be a use


def _lift(record: Record, query: Query) -> float:
    match record.kind:
        case "turn":
            return SUPERSEDED_TURN_LIFT if record.superseded_by else 0
        case "episode":
            return RECAP_LIFT if query.wants_recap else EPISODE_LIFT
        case "preference" if query.wants_advice:
            return ADVICE_LIFT
    return STATEMENT_LIFT


def _weights(signals: Signals) -> dict[str, float]:
    # An embeddings endpoint gives no vectors for words.
    return WEIGHTS["with_words" if "words" in signals else "without_words"]


def merit(shortlist: Shortlist) -> Numbers:
    signals, weights = shortlist.signals, _weights(shortlist.signals)
    fitted = np.array(list(weights.values())) @ np.array([signals[name] for name in weights])
    return np.asarray(fitted + [_lift(c.record, shortlist.query) for c in shortlist.candidates])


def lift_if_asked_for(shortlist: Shortlist) -> Numbers:
    """What each merit would gain if the query asked what the assistant had said."""
    return _weights(shortlist.signals)["reply_asked_for"] * shortlist.signals["reply"]


def evidence(shortlist: Shortlist, merits: Numbers, closeness: Numbers) -> float:
    """How surely anything stored is about the query, up to `CERTAIN`."""
    signals, asked = shortlist.signals, shortlist.query.terms
    strongest, earlier = 0.0, list[frozenset[str]]()
    for place in np.argsort(-merits)[:EXAMINED].tolist():
        has_any = signals["keywords"][place]
        shared = asked & terms(shortlist.candidates[place].text if has_any else "")
        # A question that compares two things has half of its words in each one's turn.
        pairs = (shared | other for other in earlier if _are_separate_parts(shared, other))
        words = max(map(len, [shared, *pairs])) / max(len(asked), 1)
        earlier.append(shared)
        pointer = max(signals["named_speaker"][place], signals["in_period"][place])
        strongest = max(strongest, closeness[place] + WORDS_WORTH * words + POINTER_WORTH * pointer)
        if strongest >= CERTAIN:
            return CERTAIN
    return strongest


def _are_separate_parts(one: frozenset[str], other: frozenset[str]) -> bool:
    return min(len(one - other), len(other - one)) >= TERMS_OF_A_PART


def relevance(shortlist: Shortlist, merits: Numbers) -> Numbers:
    """Each candidate's relevance: 0 for those that have nothing to do with the query."""
    signals, query = shortlist.signals, shortlist.query
    kinds = np.array([candidate.record.kind for candidate in shortlist.candidates])
    if query.wants_profile:
        return np.where(np.isin(kinds, PROFILE_KINDS), LISTED, 0.0)

    closeness = np.maximum(signals["closeness"], QUESTION_SHARE * signals["question_closeness"])
    sure = evidence(shortlist, merits, closeness)
    crowding = min(1, math.log(shortlist.crowd, CROWD)) ** 2
    enough = ENOUGH_ALONE + (ENOUGH_IN_A_CROWD - ENOUGH_ALONE) * crowding
    is_pointed_at = signals["keywords"] + signals["in_period"] + signals["named_speaker"] > 0
    related = is_pointed_at | (closeness >= SOME_CLOSENESS)
    related &= sure >= enough - LESS_IF_EXPECTED * query.expects_a_memory
    if query.wants_advice:  # a taste bears on a request that shares none of its words
        related |= (kinds == "preference") & (closeness >= ADVICE_CLOSENESS)
    if not related.any():
        return np.zeros(len(kinds))

    merits = merits + CLOSENESS_WHEN_UNSURE * (1 - crowding * sure / CERTAIN) * closeness
    behind = np.clip(merits[related].max() - merits, 0, 50)
    related &= (_share(behind) >= FAINT) | is_pointed_at | (closeness >= GOOD_CLOSENESS)
    # That extra term spreads a small store's merits about twice as wide.
    return np.asarray(related * _share(behind / (2 - crowding)) * max(sure / CERTAIN, 0.2))


def _share(behind: Numbers) -> Numbers:
    return np.asarray((1 + np.exp(-HALF_WAY)) / (1 + np.exp(behind - HALF_WAY)))
