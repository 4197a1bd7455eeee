"""What a query's wording says about the answer it wants."""

import re
from dataclasses import dataclass
from datetime import datetime

from slowwave.fields import Mode
from slowwave_worker.domain.ids import hash63
from slowwave_worker.domain.user_summary import NAME_WORD
from slowwave_worker.language import text as texts
from slowwave_worker.language.dates import Period, periods


def _any_of(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b", re.IGNORECASE)


BRAINSTORMING = _any_of(
    r"brainstorm\w*|(?:some|any|more|few|me|new) (?:\w+ )?ideas|ideas (?:for|on|about)|what if"
    r"|explore (?:\w+ )?(?:options|alternatives|ways)|possibilities|come up with|think of ways"
)
PLANNING = _any_of(
    r"(?:^|(?<=let's )|(?<=me )|(?<=us )|(?<=please )|(?<=you )|(?<=we )|(?<=I ))"
    r"(?:plan|design|organi[sz]e|outline|schedule|prioriti[sz]e|continue|resume|summari[sz]e)"
    r"|(?:a|the|our) plan for|a plan|roadmap|strategy|itinerary|next steps|how should (?:we|I)"
    r"|pick up (?:where|the|our)|get back to"
)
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
ASSISTANT = _any_of(
    r"(?:you|we) (?:\w+ )?(?:\w+ed|said|told|gave|wrote|made)|did (?:you|we)|your"
    r"|our (?:\w+ )?(?:chat|conversation|discussion)|assistant"
)
ADVICE = _any_of(
    r"recommend\w*|suggest\w*|advi[cs]e|tips?|ideas?|should (?:I|we)|(?:I|we) (?:should|can|could)"
    r"|(?:can|could|how do) I|best|good|help me|for me|looking (?:for|to)|must-\w+"
    r"|book|order|buy|plan|what are some|find me|options"
)
RECAP = _any_of(
    r"continue|resume|pick up|left off|recap|summar\w+|(?:talk|chatt?|work)(?:ed|ing)? (?:about|on)"
    r"|discuss\w*|last time"
)
PROFILE = _any_of(r"(?:know|remember) about me|about myself|who am I|my (?:profile|preferences)")
ASK_CHARS = 120  # a long message makes its request at one end


def mode_for(query: str) -> Mode:
    if BRAINSTORMING.search(query):
        return "brainstorming"
    return "planning" if PLANNING.search(query) else "execution"


@dataclass(frozen=True)
class Query:
    text: str  # less the speakers' names, which every turn of theirs would otherwise match
    speakers: tuple[int, ...]
    periods: tuple[Period, ...]
    about_past: bool
    about_self: bool
    about_assistant: bool
    wants_time: bool
    wants_amount: bool
    wants_name: bool
    wants_advice: bool
    wants_recap: bool
    wants_profile: bool


def read_query(query: str, known_speakers: frozenset[int], now: datetime) -> Query:
    speakers: list[int] = []

    def in_first_person(match: re.Match[str]) -> str:
        word = match[1].casefold()
        if word in texts.STOP_WORDS or hash63(word) not in known_speakers:
            return match[0]
        speakers.append(hash63(word))
        return "my" if match[2] else "I"

    text = NAME_WORD.sub(in_first_person, query) if known_speakers else query
    wants_advice = bool(ADVICE.search(f"{query[:ASK_CHARS]} {query[-ASK_CHARS:]}"))
    named = periods(query, now.date(), assume_past=not wants_advice)
    if wants_advice:  # "dinner tonight" is not asking what was said today
        named = tuple(period for period in named if not period.first <= now.date() <= period.last)
    return Query(
        text=text if not speakers or texts.terms(text) else query,
        speakers=tuple(speakers),
        periods=named,
        about_past=bool(PAST.search(query)) or any(period.last < now.date() for period in named),
        about_self=bool(SELF.search(query)),
        about_assistant=bool(ASSISTANT.search(query)),
        wants_time=bool(WHEN.search(query)),
        wants_amount=bool(AMOUNT.search(query)),
        wants_name=bool(NAME.search(query)),
        wants_advice=wants_advice,
        wants_recap=bool(RECAP.search(query)),
        wants_profile=bool(PROFILE.search(query)),
    )
