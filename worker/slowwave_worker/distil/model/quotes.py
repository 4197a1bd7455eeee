"""Finds a model's quote in a turn, in any script."""

import re
import unicodedata
from functools import cached_property, lru_cache
from typing import NamedTuple

from slowwave_worker.language.text import UNSPACED, sentence_spans

LONGEST_SPAN = 2000
MOST_LOST, MOST_LOST_CHARS = 1 / 3, 20
SHORTEST_QUOTATION = 20  # anything shorter in quotation marks is a name or a title

ACCENT = re.compile("[\u0300-\u036f]")
ELLIPSIS = re.compile(r"\.{3}|…")
SPACED_WORD_PAIR = re.compile(rf"[^\W_{UNSPACED}]{{2}}")
QUOTATION = re.compile(
    r"""```.*?(?:```|\Z) | ^>[^\n]* | (?<!\w)"[^"]{1,2000}" | [“„][^“”„]{1,2000}[”“]
    | «[^«»]{1,2000}» | 「[^「」]{1,2000}」
    | (?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,2000}+['’](?!\w)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


class Span(NamedTuple):
    start: int
    end: int


@lru_cache(maxsize=8192)
def _fold(character: str) -> str:
    parts = ACCENT.sub("", unicodedata.normalize("NFKD", character).casefold())
    return "".join(part for part in parts if unicodedata.category(part)[0] in "LMNS")


def folded(text: str) -> str:
    """The text without case, accents, spacing or punctuation."""
    return "".join(map(_fold, text))


class Quotable:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _folded(self) -> str:
        return folded(self.text)

    @cached_property
    def _origins(self) -> list[int]:
        """Where in the text each folded character came from."""
        return [place for place, character in enumerate(self.text) for _ in _fold(character)]

    def find(self, quote: str) -> Span | None:
        """Where the text has these words. An ellipsis may stand for some between them."""
        pieces = list(filter(None, map(folded, ELLIPSIS.split(quote))))
        spans: list[Span] = []
        for piece in pieces:
            if not (span := self._find_whole_words(piece, spans[-1].end if spans else 0)):
                return None
            spans.append(span)
        if not spans:
            return None
        start, end = self._origins[spans[0].start], self._origins[spans[-1].end - 1] + 1
        if len(spans) > 1 and end - start > LONGEST_SPAN:
            return None
        # Punctuation at either end belongs to the span if both have it.
        with_edges = self.text.find(quote, max(0, end - len(quote)), start + len(quote))
        return Span(with_edges, with_edges + len(quote)) if with_edges >= 0 else Span(start, end)

    def find_most_of(self, quote: str, value: str | None = None) -> Span | None:
        """A quote that is wrong at one end: the rest will do, if it has the statement's value."""
        if value is not None and not self.find(value):
            return None
        for lost in range(1, min(int(len(quote) * MOST_LOST), MOST_LOST_CHARS) + 1):
            for part in (quote[lost:], quote[:-lost]):
                if folded(value or "") in folded(part) and (span := self.find(part.strip())):
                    return span
        return None

    def sentence_around(self, span: Span) -> str:
        touched = [s for s in sentence_spans(self.text) if s[0] < span.end and span.start < s[1]]
        return self.text[touched[0][0] : touched[-1][1]].strip()

    def _find_whole_words(self, piece: str, after: int) -> Span | None:
        for found in re.compile(re.escape(piece)).finditer(self._folded, after):
            start, end = self._origins[found.start()], self._origins[found.end() - 1] + 1
            if not (self._is_within_a_word(start) or self._is_within_a_word(end)):
                return Span(*found.span())
        return None

    def _is_within_a_word(self, place: int) -> bool:
        return place > 0 and bool(SPACED_WORD_PAIR.match(self.text, place - 1))

    def is_in_a_quotation(self, span: Span) -> bool:
        """Whether the speaker put these words in quotation marks, beside some of their own."""
        return any(
            found.start() <= span.start
            and span.end <= found.end()
            and SHORTEST_QUOTATION < len(found[0]) < len(self.text.strip())
            for found in QUOTATION.finditer(self.text)
        )
