"""What kind of thing a text says. Worked out once, when it is stored, for ranking to use."""

import re
from enum import IntFlag, auto

from slowwave_worker.language import text as texts
from slowwave_worker.language.speech import FIRST_PERSON

TIME_WORDS = re.compile(r"\b(?:ago|recently|since|last|(?:year|month|week|day)s?)\b", re.IGNORECASE)
HEALTH_OR_SAFETY = re.compile(
    r"""allerg|anaphyla|intoleran|c[o]?eliac|diabet|asthma|epilep|seizure|pregnan|medic|surgery
    |injur|wheelchair|disab|chronic|heart|blood|pacemaker|sober|addict|unsafe|safety|danger|abus
    |health|diet|can[ ](?:eat|drink|consume|tolerate|digest|swim)|throat|breath
    |alerg|аллерг|过敏|過敏|アレルギー|알레르기""",
    re.VERBOSE | re.IGNORECASE,
)


class Cue(IntFlag):
    SMALL_TALK = auto()
    ENDS_ASKING = auto()
    FOLLOWS_QUESTION = auto()
    FIRST_PERSON = auto()
    NUMBER = auto()
    NAME = auto()
    TIME_WORDS = auto()


def asks(text: str) -> bool:
    return "?" in text or "？" in text


def cues(text: str, previous: str = "", speakers: frozenset[str] = frozenset()) -> int:
    found = {
        Cue.SMALL_TALK: texts.is_small_talk(text),
        Cue.ENDS_ASKING: asks(text.rstrip()[-1:]),
        Cue.FOLLOWS_QUESTION: asks(previous),
        Cue.FIRST_PERSON: FIRST_PERSON.search(text),
        Cue.NUMBER: texts.NUMBER.search(text),
        Cue.NAME: texts.names(text) - speakers,
        Cue.TIME_WORDS: TIME_WORDS.search(text),
    }
    return sum(cue.value for cue, present in found.items() if present)
