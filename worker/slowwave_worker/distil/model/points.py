"""Holds a statement's text to one point."""

import re
from typing import NamedTuple

from slowwave_worker.distil.constraints import names_an_allergy
from slowwave_worker.distil.model.answer import Item
from slowwave_worker.distil.model.quotes import folded
from slowwave_worker.language.cues import asks
from slowwave_worker.language.text import sentences, words

LONGEST_TEXT = 400
MOST_SENTENCES_IF_VITAL = 2  # it is asked for again, and better untidy than lost
FEWEST_WORDS_IN_A_SENTENCE = 3  # with fewer, the full stop was an abbreviation's
TOLD_THEN_ASKED = re.compile(r"([^?？¿]+)[.!,;。！，；][^.!,;。！，；]+[?？]")


class Point(NamedTuple):
    text: str
    is_tidy: bool


def one_point(item: Item, quote: str) -> Point | None:
    text = _without_questions(item)
    count = sum(
        len(words(sentence)) >= FEWEST_WORDS_IN_A_SENTENCE and not (place and sentence[0].islower())
        for place, sentence in enumerate(sentences(text))
    )
    if item.is_vital and (count > 1 or not text) and (told := _before_the_question(item, quote)):
        return Point(told, is_tidy=True)
    most = MOST_SENTENCES_IF_VITAL if item.is_vital else 1
    if not folded(text) or len(text) > LONGEST_TEXT or count > most:
        return None
    return Point(text, is_tidy=count <= 1)


def without_repeats(text: str) -> str:
    said = sentences(text)
    return text if len(set(said)) == len(said) else " ".join(dict.fromkeys(said))


def _without_questions(item: Item) -> str:
    """A small model copies the question that followed. If the point is in that, nothing is left:
    of "So tired. I'm allergic to mango, any ideas?", the first sentence is no allergy."""
    if not asks((text := without_repeats(item.text))[-1]):
        return text
    told = " ".join(sentence for sentence in sentences(text) if not asks(sentence[-1]))
    return "" if _has_the_point(item, text) and not _has_the_point(item, told) else told


def _before_the_question(item: Item, quote: str) -> str | None:
    """Of "I'm allergic to mango, any dessert ideas?", the part that tells, if it has the point."""
    if len(quote) > LONGEST_TEXT or not (found := TOLD_THEN_ASKED.fullmatch(quote)):
        return None
    return found[1] if _has_the_point(item, found[1]) else None


def _has_the_point(item: Item, text: str) -> bool:
    """A translated value is not in the speaker's words, but the word for an allergy is."""
    has_the_value = bool(value := folded(item.value)) and value in folded(text)
    return has_the_value or (item.kind == "allergy" and names_an_allergy(text))
