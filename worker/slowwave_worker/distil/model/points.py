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
TOLD_THEN_ASKED = re.compile(r"([^.!?。！？¿]+)[.!,;。！，；](?!\d)[^.!,;。！，；]+[?？]")


class Point(NamedTuple):
    text: str
    is_tidy: bool


def one_point(item: Item, quote: str) -> Point | None:
    whole = text = without_repeats(item.text)
    if asks(whole[-1]):  # a small model copies the question that followed
        text = " ".join(sentence for sentence in sentences(whole) if not asks(sentence[-1]))
    # Of "So tired. I'm allergic to mango, any ideas?", the first sentence is no allergy.
    is_in_the_question = _has_the_point(item, whole) and not _has_the_point(item, text)
    if item.is_vital and (is_in_the_question or not text or _count_sentences(text) > 1):
        for said in (quote, sentences(whole)[-1]):
            if told := _before_the_question(item, said):
                return Point(told, is_tidy=True)
        if is_in_the_question and text and len(whole) <= LONGEST_TEXT:
            return Point(whole, is_tidy=False)
    count, most = _count_sentences(text), MOST_SENTENCES_IF_VITAL if item.is_vital else 1
    if not folded(text) or len(text) > LONGEST_TEXT or count > most:
        return None
    return Point(text, is_tidy=count <= 1)


def without_repeats(text: str) -> str:
    said = sentences(text)
    return text if len(set(said)) == len(said) else " ".join(dict.fromkeys(said))


def _count_sentences(text: str) -> int:
    return sum(
        len(words(sentence)) >= FEWEST_WORDS_IN_A_SENTENCE and not (place and sentence[0].islower())
        for place, sentence in enumerate(sentences(text))
    )


def _before_the_question(item: Item, said: str) -> str | None:
    """Of "I'm allergic to mango, any dessert ideas?", the part that tells, if it has the value."""
    found = TOLD_THEN_ASKED.fullmatch(said) if len(said) <= LONGEST_TEXT else None
    return found[1] if found and _has_the_value(item, found[1]) else None


def _has_the_point(item: Item, text: str) -> bool:
    return _has_the_value(item, text) or (item.kind == "allergy" and names_an_allergy(text))


def _has_the_value(item: Item, text: str) -> bool:
    return bool(value := folded(item.value)) and value in folded(text)
