"""What every finder is given, and how what they find is replaced."""

from collections.abc import Iterable
from typing import NamedTuple, Self

MARK = "[redacted]"

Span = tuple[int, int]


class Text(NamedTuple):
    """A text and its lower case, which is several times quicker to search than ignoring case."""

    written: str
    lower: str

    @classmethod
    def of(cls, written: str) -> Self:
        # İ is the one letter that grows in lower case, which would shift every offset after it.
        return cls(written, written.replace("İ", "i").lower())

    def mentions(self, words: Iterable[str]) -> bool:
        return any(map(self.lower.__contains__, words))


def mask(text: str, spans: Iterable[Span]) -> str:
    """Puts one mark in the place of each span, or of each run of spans that overlap."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MARK]
        done = max(done, end)
    return "".join(pieces) + text[done:]
