"""Later words: what a user has since said on a statement's matter, kept beside the statement.

The rules cannot read most changes of mind. They need not: whoever is shown both can.
"""

from collections.abc import Iterable

from slowwave_worker.domain import supersession
from slowwave_worker.domain.base import LaterWords
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Statement
from slowwave_worker.language.dates import TENSES
from slowwave_worker.language.speech import SIGN_OF_CHANGE
from slowwave_worker.language.text import NEGATION, names, terms

# How close in meaning a sentence must be: the more it sounds like news, the less.
CLOSE_IF_CHANGE, CLOSE_IF_EVENT, CLOSE_IF_DENIAL, CLOSE = 0.25, 0.3, 0.42, 0.5
MOST_CHANGES, MOST_MENTIONS = 2, 1


def is_news(sentence: str) -> bool:
    return bool(SIGN_OF_CHANGE.search(sentence) or NEGATION.search(sentence))


def tells_an_event(sentence: str) -> bool:
    return any(verb.lastgroup == "past" for verb in TENSES.finditer(sentence.lower()))


def is_on_the_matter(sentence: str, statement: Statement, closeness: float) -> bool:
    said, value = terms(sentence), supersession.gist(statement)
    attribute = terms(statement.attribute or "")
    if len(value & said) >= len(value) / 2 and is_news(sentence):
        return True
    if value <= said and value <= names(statement.text):
        return True
    if statement.exclusive and len(attribute) > 1 and attribute <= said:
        return True
    if SIGN_OF_CHANGE.search(sentence):
        return closeness >= CLOSE_IF_CHANGE
    if tells_an_event(sentence):
        return closeness >= CLOSE_IF_EVENT
    return closeness >= (CLOSE_IF_DENIAL if is_news(sentence) else CLOSE)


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

    ordered = sorted(set(found), key=when)
    changes = [words for words in ordered if is_news(words.quote) or tells_an_event(words.quote)]
    mentions = [words for words in ordered if words not in changes]
    closest = sorted(changes, key=lambda words: words.closeness)[-1:]
    return tuple(sorted({*closest, *changes[-MOST_CHANGES:], *mentions[-MOST_MENTIONS:]}, key=when))
