"""Each candidate's chance of being evidence for the answer.

Relevance says which turn is best. This says how far down the list it pays to read, which depends
on how peaked the merits are and on how narrow the question is. `bench.fit_context` fits it.
"""

import json
from importlib.resources import files

import numpy as np

from slowwave_worker.domain.ids import PLACE_BITS
from slowwave_worker.domain.turn import Turn
from slowwave_worker.recall.excerpt import Excerpt, Rated
from slowwave_worker.recall.hits import Numbers
from slowwave_worker.recall.rank import GOOD_CLOSENESS, lift_if_asked_for
from slowwave_worker.recall.signals import Shortlist, Signals

WEIGHTS: dict[str, float] = json.loads(files(__package__).joinpath("chance.json").read_text())

OWN_SIGNALS = ("closeness", "named_speaker", "first_person")
DOUBT = 3
# How often a question is about what the assistant said, though nothing in its wording shows it.
ABOUT_A_REPLY_UNSAID = 0.03
FAINTEST_SHARE, LEAST_CHARS, MOST_TERMS = 1e-3, 20, 12


def features(shortlist: Shortlist, merits: Numbers) -> Signals:
    """Lengths and merits are relative to the other candidates', to suit any style of chat."""
    query, candidates = shortlist.query, shortlist.candidates
    log_share = merits - np.logaddexp.reduce(merits)
    share, each = np.exp(log_share), np.ones(len(merits))
    run = shortlist.slots >> PLACE_BITS
    length = np.log([len(candidate.text) + LEAST_CHARS for candidate in candidates])
    by_session = np.lexsort((-merits, run))
    better_in_session = np.argsort(by_session) - np.searchsorted(run[by_session], run)
    return {name: shortlist.signals[name] for name in OWN_SIGNALS} | {
        "bias": each,
        "share": log_share,
        "rank": np.log1p(np.argsort(np.argsort(-merits))),
        "entropy": each * -(share @ log_share),
        "session_share": np.log(np.bincount(run, share)[run] + FAINTEST_SHARE),
        "rank_in_session": np.log1p(better_in_session),
        "length": length - np.median(length),
        "query_terms": each * np.log1p(min(len(query.terms), MOST_TERMS)),
        "wants_amount": each * query.wants_amount,
        "wants_time": each * query.wants_time,
    }


def chances(shortlist: Shortlist, merits: Numbers) -> Numbers:
    found = features(shortlist, merits)
    log_odds = np.array(list(WEIGHTS.values())) @ np.array([found[name] for name in WEIGHTS])
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def rated(shortlist: Shortlist, merits: Numbers, relevances: Numbers) -> list[Rated]:
    """The turns that bear on the query."""
    signals = shortlist.signals
    # What is counted is often told without its name: a trip as "we spent Easter in Kraków".
    bears = (relevances > 0) | (shortlist.query.wants_every & (signals["closeness"] > 0))
    found = chances(shortlist, merits) * bears
    if signals["reply"].any() and not shortlist.query.about_assistant:
        as_if_asked = chances(shortlist, merits + lift_if_asked_for(shortlist))
        is_close = (signals["keywords"] > 0) & (signals["closeness"] >= GOOD_CLOSENESS)
        found += ABOUT_A_REPLY_UNSAID * as_if_asked * signals["reply"] * is_close
    # Every question in the fit has an answer, so doubt that anything bears on it comes on top.
    found *= relevances.max() ** DOUBT
    return [
        (Excerpt.of(candidate.record, candidate.text), chance)
        for candidate, chance in zip(shortlist.candidates, found.tolist(), strict=True)
        if chance and isinstance(candidate.record, Turn)
    ]
