"""Later words: what a user has since said on a statement's matter, kept beside the statement.

The rules cannot read most changes of mind. They need not: whoever is shown both can.
"""

from collections.abc import Iterable

from slowwave_worker.domain.base import LaterWords
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import StatementKind
from slowwave_worker.language.dates import TENSES
from slowwave_worker.language.speech import SIGN_OF_CHANGE
from slowwave_worker.language.text import NEGATION

# How close in meaning a sentence must be. Unrelated ones pass about once in a hundred.
CLOSE_IF_NEWS, CLOSE = 0.16, 0.2
CLOSER_FOR_A_TASTE = 0.1  # "I love weekends" is near much of what anyone says
MOST_CHANGES, MOST_MENTIONS = 2, 1


def is_news(sentence: str) -> bool:
    return bool(SIGN_OF_CHANGE.search(sentence) or NEGATION.search(sentence))


def tells_an_event(sentence: str) -> bool:
    return any(verb.lastgroup == "past" for verb in TENSES.finditer(sentence.lower()))


def least_closeness(sentence: str, kind: StatementKind) -> float:
    least = CLOSE_IF_NEWS if is_news(sentence) or tells_an_event(sentence) else CLOSE
    return least + CLOSER_FOR_A_TASTE * (kind == "preference")


def follows(words: LaterWords, record: Record) -> bool:
    """Whether they came after it was last said. What has no date may have come at any time."""
    last = record.sources[-1].turn_id if record.sources else ""
    if any(source.turn_id == words.turn_id for source in record.sources):
        return False
    return (record.undated and not words.undated) or (words.at, words.turn_id) > (
        record.said_at,
        last,
    )


def latest(found: Iterable[LaterWords]) -> tuple[LaterWords, ...]:
    """The few to keep, oldest first. Passing mentions never push out a change."""

    def when(words: LaterWords) -> tuple[object, ...]:
        return words.at, words.turn_id, words.quote

    def in_order(some: Iterable[LaterWords]) -> list[LaterWords]:
        return sorted({when(words): words for words in some}.values(), key=when)

    ordered = in_order(found)
    changes = [words for words in ordered if is_news(words.quote) or tells_an_event(words.quote)]
    mentions = [words for words in ordered if words not in changes]
    closest = sorted(changes, key=lambda words: words.closeness)[-1:]
    return tuple(in_order([*closest, *changes[-MOST_CHANGES:], *mentions[-MOST_MENTIONS:]]))
