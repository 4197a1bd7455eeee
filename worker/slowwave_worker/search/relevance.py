"""From signals to relevance between 0 and 1.

A fitted linear model puts the candidates in order. It cannot say whether the best of them is any
good, so that is judged apart, from signals that do not depend on the other candidates.
"""

import json
import math
from importlib.resources import files

import numpy as np

from slowwave_worker.rules.record import PROFILE_KINDS
from slowwave_worker.rules.text import terms
from slowwave_worker.search.hits import Numbers
from slowwave_worker.search.signals import Shortlist

WEIGHTS: dict[str, dict[str, float]] = json.loads(
    files(__package__).joinpath("weights.json").read_text()
)

# The fit sees only turns. These place the other kinds among them.
STATEMENT_LIFT = 0.5
ADVICE_LIFT = 2.0
EPISODE_LIFT = -3.0
RECAP_LIFT = 1.0

# Relevance halves this far below the best candidate, and falls off at this rate.
HALF_WAY = 1.2
FALL_OFF = 1.0
LISTED = 0.45  # each entry, when the query asks for the whole profile: too little to count as a use

EXAMINED = 8
# What counts as evidence beside closeness: the share of the query's words that a candidate has,
# its being from the speaker or period named, and a query that asks about its own author.
WORDS_WORTH, POINTER_WORTH, SELF_WORTH = 0.75, 0.5, 0.35
# The more records there are, the closer one of them comes by chance.
ENOUGH_ALONE, ENOUGH_IN_A_CROWD, CROWD = 0.5, 0.9, 128
CERTAIN = 1.6
SOME_CLOSENESS = 0.25
# A faint candidate needs more of its own to stay.
FAINT, GOOD_CLOSENESS = 0.05, 0.6
ADVICE_CLOSENESS = 0.3


def merit(shortlist: Shortlist) -> Numbers:
    signals, query = shortlist.signals, shortlist.query
    weights = WEIGHTS["thorough" if "words" in signals else "quick"]
    lifts = dict.fromkeys(("note", *PROFILE_KINDS), STATEMENT_LIFT)
    lifts["episode"] = RECAP_LIFT if query.wants_recap else EPISODE_LIFT
    if query.wants_advice:
        lifts["preference"] = ADVICE_LIFT
    fitted = np.array(list(weights.values())) @ np.array([signals[name] for name in weights])
    return np.asarray(fitted + [lifts.get(c.record.kind, 0) for c in shortlist.candidates])


def evidence(shortlist: Shortlist, merits: Numbers) -> float:
    """How surely anything stored is about the query. About 1 for a typical good answer."""
    signals, asked = shortlist.signals, terms(shortlist.query.text)
    strongest = 0.0
    for place in np.argsort(-merits)[:EXAMINED].tolist():
        closeness = max(signals["closeness"][place], signals["question_closeness"][place])
        shared = signals["keywords"][place] and len(asked & terms(shortlist.candidates[place].text))
        pointed_at = max(signals["named_speaker"][place], signals["in_period"][place])
        words = shared / max(len(asked), 1)
        strongest = max(strongest, closeness + WORDS_WORTH * words + POINTER_WORTH * pointed_at)
        if strongest >= CERTAIN:
            break
    return strongest + SELF_WORTH * shortlist.query.about_self


def relevance(shortlist: Shortlist) -> Numbers:
    """Each candidate's relevance: 0 for those that have nothing to do with the query."""
    signals, query = shortlist.signals, shortlist.query
    kinds = np.array([candidate.record.kind for candidate in shortlist.candidates])
    merits = merit(shortlist)
    sure = evidence(shortlist, merits)

    closeness = np.maximum(signals["closeness"], signals["question_closeness"])
    is_pointed_at = signals["keywords"] + signals["in_period"] + signals["named_speaker"] > 0
    related = is_pointed_at | (closeness >= SOME_CLOSENESS)
    crowding = min(1, math.log(shortlist.crowd, CROWD)) ** 2
    related &= sure >= ENOUGH_ALONE + (ENOUGH_IN_A_CROWD - ENOUGH_ALONE) * crowding
    if query.wants_advice:
        # A taste bears on a request that shares none of its words.
        related |= (kinds == "preference") & (signals["closeness"] >= ADVICE_CLOSENESS)
    if query.wants_profile:
        return np.where(np.isin(kinds, PROFILE_KINDS), LISTED, 0.0)
    if not related.any():
        return np.zeros(len(kinds))

    behind = np.clip(merits[related].max() - merits, 0, 50)
    share = (1 + np.exp(-HALF_WAY / FALL_OFF)) / (1 + np.exp((behind - HALF_WAY) / FALL_OFF))
    related &= (share >= FAINT) | is_pointed_at | (closeness >= GOOD_CLOSENESS)
    return np.asarray(related * share * np.tanh(2 * np.clip(sure / CERTAIN, 0.2, 1)) / np.tanh(2))
