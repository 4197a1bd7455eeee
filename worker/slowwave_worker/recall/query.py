"""Reads a query: what it asks for, by its vector; and the English cues that ranking uses."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from slowwave_worker.domain.ids import hash63
from slowwave_worker.domain.user_summary import NAME_WORD, name_hashes
from slowwave_worker.encoders.encoder import QueryVectors
from slowwave_worker.language import text as texts
from slowwave_worker.language.dates import Period, periods
from slowwave_worker.recall import follow_up
from slowwave_worker.recall.classifiers import Classifier
from slowwave_worker.recall.follow_up import Said
from slowwave_worker.recall.intent import BY_TIME, Intent, intent_of


def _any_of(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b", re.IGNORECASE)


PAST = _any_of(
    r"used to|use to|previous(?:ly)?|before(?! \d| [a-z]+day| noon)"
    r"|former(?:ly)?|earlier|original(?:ly)?|initially"
    r"|at first|in the past|back then|history|ever|old|changed?|(?:where|what|which \w+) did"
)
WHEN = _any_of(
    r"when|how long|(?:what|which) (?:date|day|month|year|time)|how many (?:day|week|month|year)s"
)
AMOUNT = _any_of(r"how (?:many|much|long|old|often)")
NAME = _any_of(r"who|where|which|names?|called")
SELF = _any_of(
    r"(?<!how )(?:do|did|was|have|had|am) I|what['’]?s my|(?:is|was|are|were|did|does) (?:my|our)"
)
FIRST_PERSON = _any_of(r"I|my|mine|myself")
EARLIER_CHAT = (
    r"(?:you|we) (?:\w+ )?(?:\w+ed|said|told|gave|wrote|made)|did (?:you|we)"
    r"|our (?:\w+ )?(?:chat|conversation|discussion)"
)
ASSISTANT = _any_of(rf"{EARLIER_CHAT}|your|assistant")
HEARD_BEFORE = _any_of(
    rf"{EARLIER_CHAT}|(?:that|those|the) (?:\w+ ){{1,3}}again"
    r"|(?:came|happened) (?:first|last|earlier|later)"
)
ADVICE = _any_of(
    r"recommend\w*|suggest\w*|advi[cs]e|tips?|ideas?|should (?:I|we)|(?:I|we) (?:should|can|could)"
    r"|(?:can|could|how do) I|best|good|help me|for me|looking (?:for|to)|must-\w+"
    r"|book|order|buy|plan|what are some|find me|options"
)
ASK_CHARS = 120  # a long message makes its request at one end


@dataclass(frozen=True)
class Query:
    text: str  # less the speakers' names, which every turn of theirs would otherwise match
    speakers: tuple[int, ...]
    periods: tuple[Period, ...]
    about_past: bool
    expects_a_memory: bool  # its wording says that the answer was told before
    about_assistant: bool
    wants_time: bool
    wants_amount: bool
    wants_name: bool
    wants_advice: bool
    intent: Intent
    read_with: tuple[str, ...]  # for a follow-up, the earlier turns that `text` draws on

    @cached_property
    def terms(self) -> frozenset[str]:
        return texts.terms(self.text)

    @property
    def wants_every(self) -> bool:
        """Whether it lists or counts, so that one missing instance spoils the answer."""
        return self.wants_amount or self.intent is Intent.LIST

    @property
    def wants_recap(self) -> bool:
        return self.intent is Intent.RECAP or self.intent in BY_TIME

    @property
    def wants_profile(self) -> bool:
        return self.intent is Intent.PROFILE

    @property
    def asks_for_nothing(self) -> bool:
        """Some questions are all stop words: "who am I?", "where were we?"."""
        asks = self.wants_profile or self.wants_recap or (self.periods and self.about_past)
        return not asks and texts.is_small_talk(self.text)

    @property
    def is_ordinary(self) -> bool:
        """Whether a search of all that the asker sees is what answers it."""
        return not (self.wants_profile or self.intent in BY_TIME or self.asks_for_nothing)


class Reading(NamedTuple):
    query: Query
    vectors: QueryVectors


def is_greeting(query: str) -> bool:
    """Whether it is so plainly small talk that it need not be embedded."""
    return set(texts.words(query)) <= texts.SMALL_TALK


@dataclass(frozen=True)
class QueryReader:
    encode: Callable[[str], QueryVectors]
    classifier: Classifier

    def read(
        self,
        query: str,
        history: Sequence[Said],
        known_speakers: frozenset[int],
        now: datetime,
        asker: str | None = None,
    ) -> Reading:
        text, speakers = _in_first_person(query, known_speakers)
        vectors = self.encode(text)
        wants_advice = bool(ADVICE.search(f"{query[:ASK_CHARS]} {query[-ASK_CHARS:]}"))
        named = periods(query, now.date(), assume_past=not wants_advice)
        scores = self.classifier.scores(vectors.dense)
        intent = intent_of(scores, names_a_period=bool(named))
        if speakers and intent in (*BY_TIME, Intent.PROFILE, Intent.FOLLOW_UP):
            intent = Intent.FACT  # it is about someone, and only the rewording says "I"
        if asker and FIRST_PERSON.search(query):
            speakers += name_hashes(asker)
        if wants_advice and intent not in BY_TIME:  # "dinner tonight" does not ask about today
            named = tuple(p for p in named if not p.first <= now.date() <= p.last)

        earlier: list[Said] = []
        if intent is Intent.FOLLOW_UP or (intent not in BY_TIME and follow_up.points_back(query)):
            earlier = follow_up.antecedents(query, history)
        if earlier:
            text = follow_up.spelt_out(text, earlier)
            vectors = self.encode(text)
        read = Query(
            text=text,
            speakers=speakers,
            periods=named,
            about_past=bool(PAST.search(query)) or any(p.last < now.date() for p in named),
            expects_a_memory=bool(earlier) or _expects_a_memory(query, intent),
            about_assistant=bool(ASSISTANT.search(query)),
            wants_time=bool(WHEN.search(query)),
            wants_amount=bool(AMOUNT.search(query)),
            wants_name=bool(NAME.search(query)),
            wants_advice=wants_advice,
            intent=intent,
            read_with=tuple(turn.text for turn in earlier),
        )
        return Reading(read, vectors)


def _expects_a_memory(query: str, intent: Intent) -> bool:
    lists_own = intent in (Intent.LIST, Intent.RECAP) and FIRST_PERSON.search(query)
    return bool(lists_own or SELF.search(query) or HEARD_BEFORE.search(query[:ASK_CHARS]))


def _in_first_person(query: str, known_speakers: frozenset[int]) -> tuple[str, tuple[int, ...]]:
    """The query with "I" for each speaker's name, and the hashes of those names."""
    speakers: list[int] = []

    def reworded(match: re.Match[str]) -> str:
        word = match[1].casefold()
        if word in texts.STOP_WORDS or hash63(word) not in known_speakers:
            return match[0]
        speakers.append(hash63(word))
        return "my" if match[2] else "I"

    text = NAME_WORD.sub(reworded, query) if known_speakers else query
    return text if not speakers or texts.terms(text) else query, tuple(speakers)
