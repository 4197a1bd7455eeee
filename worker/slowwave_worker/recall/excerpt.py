"""A stretch of a turn, as `recalled` shows it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.text import PASSAGE_CHARS, passage_spans

LONG_TURN_CHARS = PASSAGE_CHARS * 3 // 2  # a longer turn is shown a passage at a time


class Excerpt(NamedTuple):
    turn: Turn
    start: int
    end: int

    @classmethod
    def of(cls, turn: Turn, text: str) -> Excerpt:
        start = max(turn.text.find(text), 0)
        return cls(turn, start, start + len(text))

    @property
    def text(self) -> str:
        return self.turn.text[self.start : self.end].strip()

    def overlaps(self, other: Excerpt) -> bool:
        return self.start < other.end and other.start < self.end


def passages(turn: Turn) -> list[Excerpt]:
    if len(turn.text) <= LONG_TURN_CHARS:
        return [Excerpt(turn, 0, len(turn.text))]
    return [Excerpt(turn, *span) for span in passage_spans(turn.text)]


Rated = tuple[Excerpt, float]  # with its chance of being evidence


class Support(NamedTuple):
    """What is shown besides the memories."""

    needed: Mapping[str, Sequence[Excerpt]] = {}  # to make sense of a memory, by its id
    further: Sequence[Excerpt] = ()  # the most worth its tokens first
