"""Later words: what a user has since said on a statement's matter, kept beside the statement.

The rules cannot read most changes of mind. They need not: whoever is shown both can.
"""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from slowwave_worker.domain.base import LaterWords
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Statement
from slowwave_worker.language.dates import TENSES
from slowwave_worker.language.speech import SIGN_OF_CHANGE
from slowwave_worker.language.text import NEGATION

# A sentence's weight is how close it is in meaning, plus these. One or two in a hundred of the
# unrelated ones pass, so in a long history many do, and only the weightiest can be kept.
FOR_NEWS, FOR_AN_EVENT = 0.1, 0.05
LEAST_WEIGHT = 0.23
MORE_FOR_A_TASTE = 0.05  # "I love weekends" is near much of what anyone says
WEIGHTIEST_KEPT = 2
NEARLY_AS_WEIGHTY = 0.85


def is_news(sentence: str) -> bool:
    return bool(SIGN_OF_CHANGE.search(sentence) or NEGATION.search(sentence))


def tells_an_event(sentence: str) -> bool:
    return any(verb.lastgroup == "past" for verb in TENSES.finditer(sentence.lower()))


def weight_of_wording(sentence: str) -> float:
    return FOR_NEWS if is_news(sentence) else FOR_AN_EVENT * tells_an_event(sentence)


def may_outdate(words: LaterWords, statement: Statement) -> bool:
    least = LEAST_WEIGHT + MORE_FOR_A_TASTE * (statement.kind == "preference")
    return words.weight >= least and follows(words, statement)


def follows(words: LaterWords, record: Record) -> bool:
    """Whether they came after it was last said. What has no date may have come at any time."""
    last = record.sources[-1].turn_id if record.sources else ""
    if any(source.turn_id == words.turn_id for source in record.sources):
        return False
    return (record.undated and not words.undated) or (words.at, words.turn_id) > (
        record.said_at,
        last,
    )


def worth_keeping(record: Record, found: Iterable[LaterWords]) -> tuple[LaterWords, ...]:
    """Of the record's own and these, oldest first: the weightiest, and a change that came last."""

    def when(words: LaterWords) -> tuple[datetime, str, str]:
        return words.at, words.turn_id, words.quote

    def rank(words: LaterWords) -> tuple[object, ...]:
        return follows(words, record), words.weight, when(words)

    distinct = {words.quote: words for words in sorted([*record.later, *found], key=when)}
    ranked = sorted(distinct.values(), key=rank, reverse=True)
    kept, others = ranked[:WEIGHTIEST_KEPT], ranked[WEIGHTIEST_KEPT:]
    last, least = max(map(when, kept)), NEARLY_AS_WEIGHTY * kept[-1].weight
    since = [words for words in others if words.weight >= least and when(words) > last]
    changes = (words for words in sorted(since, key=when, reverse=True) if is_news(words.quote))
    return (*sorted(kept, key=when), *islice(changes, 1))
