"""From signals to relevance between 0 and 1.

A fitted linear model puts the candidates in order. It cannot say whether the best of them is any
good, so that is judged apart, from signals that do not depend on the other candidates.
"""

import json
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
STATEMENT_LIFT = 0.0
ADVICE_LIFT = 2.5
EPISODE_LIFT = -3.0
RECAP_LIFT = 1.0

# Relevance halves this far below the best candidate, and falls off at this rate.
HALF_WAY = 2.0
FALL_OFF = 1.2

EXAMINED = 8
ENOUGH_EVIDENCE = 0.75
SOME_CLOSENESS = 0.25
ADVICE_CLOSENESS = 0.2


def merit(shortlist: Shortlist) -> Numbers:
    signals, query = shortlist.signals, shortlist.query
    weights = WEIGHTS["thorough" if "words" in signals else "quick"]
    lifts = dict.fromkeys(("note", *PROFILE_KINDS), STATEMENT_LIFT)
    lifts["episode"] = RECAP_LIFT if query.wants_recap else EPISODE_LIFT
    if query.wants_advice:
        lifts["preference"] = lifts["constraint"] = ADVICE_LIFT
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
        strongest = max(
            strongest, closeness + shared / max(len(asked), 1) * 0.75 + pointed_at * 0.5
        )
    return strongest


def relevance(shortlist: Shortlist) -> Numbers:
    """Each candidate's relevance: 0 for those that have nothing to do with the query."""
    signals, query = shortlist.signals, shortlist.query
    kinds = np.array([candidate.record.kind for candidate in shortlist.candidates])
    merits = merit(shortlist)
    sure = evidence(shortlist, merits)

    related = (
        np.maximum(signals["closeness"], signals["question_closeness"]) >= SOME_CLOSENESS
    ) | (signals["keywords"] + signals["in_period"] + signals["named_speaker"] > 0)
    related &= sure >= ENOUGH_EVIDENCE
    if query.wants_advice:
        # A taste bears on a request that shares none of its words.
        is_taste = (kinds == "preference") | (kinds == "constraint")
        related |= is_taste & (signals["closeness"] >= ADVICE_CLOSENESS)
    if query.wants_profile:
        related, sure = np.isin(kinds, PROFILE_KINDS), 1
    if not related.any():
        return np.zeros(len(kinds))

    behind = np.clip(merits[related].max() - merits, 0, 50)
    share = (1 + np.exp(-HALF_WAY / FALL_OFF)) / (1 + np.exp((behind - HALF_WAY) / FALL_OFF))
    return np.asarray(related * share * np.tanh(1.25 * max(sure, 0.3)))
