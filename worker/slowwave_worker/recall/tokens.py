"""Counts `recalled`'s tokens: still too high, but near enough that a budget gets spent."""

import re
from importlib.resources import files

from slowwave_worker.language.text import count_tokens

# Each of these, with the space before it, is one token. `bench.fit_context` writes the list.
WHOLE_WORDS = frozenset(
    f" {word}" for word in files(__package__).joinpath("whole_words.txt").read_text().split()
) | {"...", " ..."}
WORD_OR_ELLIPSIS = re.compile(r"( [A-Za-z]+\b| \.\.\.(?=\s)|(?<=\n)\.\.\.(?=\n))")


def tokens_in(text: str) -> int:
    pieces = WORD_OR_ELLIPSIS.split(text)
    rest = [piece for piece in pieces if piece not in WHOLE_WORDS]
    return len(pieces) - len(rest) + count_tokens("".join(rest))
