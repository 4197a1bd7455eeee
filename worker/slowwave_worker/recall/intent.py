"""What a query asks for, and the mode that suits it."""

from collections.abc import Mapping
from enum import StrEnum, auto

from slowwave.fields import Mode


class Intent(StrEnum):
    FACT = auto()
    TASK = auto()  # a request or a remark that is not about the past
    SMALL_TALK = auto()
    LIST = auto()
    PROFILE = auto()
    RECAP = auto()  # of one subject
    PLAN = auto()
    OPTIONS = auto()
    IDEAS = auto()
    OVERVIEW = auto()  # of a period, whatever its subjects
    LATEST = auto()  # the latest session
    FIRST = auto()  # the first turn
    FOLLOW_UP = auto()

    @property
    def mode(self) -> Mode:
        if self is Intent.IDEAS:
            return "brainstorming"
        return "planning" if self in PLANNING else "execution"


ORDINARY = (Intent.FACT, Intent.TASK, Intent.SMALL_TALK, Intent.LIST)
PLANNING = (Intent.RECAP, Intent.PLAN, Intent.OPTIONS, Intent.OVERVIEW, Intent.LATEST)
BY_TIME = (Intent.OVERVIEW, Intent.LATEST, Intent.FIRST)

# An ordinary search serves any query fairly well, so every other reading must earn its place.
LEAST_SCORE, LEAST_SCORE_TO_REPLACE_SEARCH = 0.3, 0.4


def intent_of(scores: Mapping[str, float], *, names_a_period: bool = False) -> Intent:
    best = max(Intent, key=scores.__getitem__)
    score = scores[best]
    if best in BY_TIME and names_a_period:  # then the three differ little, and split the vote
        score = sum(max(scores[intent], 0) for intent in BY_TIME)
    replaces_search = best in BY_TIME or best is Intent.PROFILE
    least = LEAST_SCORE_TO_REPLACE_SEARCH if replaces_search else LEAST_SCORE
    return best if score >= least else max(ORDINARY, key=scores.__getitem__)
