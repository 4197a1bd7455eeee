"""A follow-up ("and her?") means little alone, so it is read with the turns before it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from slowwave_worker.language import text as texts

# An embedding hardly registers a pronoun beside a subject: "what does she do for work?".
PERSON = re.compile(r"\b(?:s?he|him|his|hers?|they|them|their)\b", re.IGNORECASE)
THING = re.compile(r"\b(?:it|that|those|there)\W*$", re.IGNORECASE)
OWN_ANTECEDENT = re.compile(r"\b(?:my|our)\b", re.IGNORECASE)
MOST_TERMS = 4  # a query with more has a subject of its own
ENOUGH_TERMS = 3
TURN_CHARS = 300


class Said(NamedTuple):
    role: str
    text: str


def points_back(query: str) -> bool:
    """Whether a short English query has a pronoun, and nothing that it could stand for."""
    if len(texts.terms(query)) > MOST_TERMS or texts.names(query) or OWN_ANTECEDENT.search(query):
        return False
    return bool(PERSON.search(query) or THING.search(query))


def antecedents(query: str, history: Sequence[Said]) -> list[Said]:
    """The latest turns, back to one in which the user named a subject."""
    found: list[Said] = []
    for turn in reversed(history):
        says_nothing = texts.is_small_talk(turn.text) or turn.text.strip() == query.strip()
        if turn.role in ("user", "assistant") and not says_nothing:
            found.insert(0, turn)
            if turn.role == "user" and len(texts.terms(turn.text)) >= ENOUGH_TERMS:
                break
    return found


def spelt_out(query: str, earlier: Sequence[Said]) -> str:
    """The text to search for. Replies are long, so beside a user's words only their names count."""
    by_user = [turn.text[-TURN_CHARS:] for turn in earlier if turn.role == "user"]
    reply = next((turn.text[:TURN_CHARS] for turn in earlier[::-1] if turn.role != "user"), "")
    gist = dict.fromkeys(texts.NAME.findall(reply)) if by_user else [reply]
    return " ".join([query, *by_user, *gist])
