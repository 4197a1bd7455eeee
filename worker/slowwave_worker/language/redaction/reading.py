"""Where a value begins and ends, in quotes of any sort or in none."""

import re
from typing import NamedTuple

from slowwave_worker.language.redaction.spans import Span

QUOTED = re.compile(
    r"""[bfr]?"((?:[^"\\\n]|\\.)++)" | [bN]?'((?:[^'\\\n]|\\.|'')++)'(?!\w) | `([^`\n]++)`
      | \\"([^"\n]+?)\\" | [“„«「‘][ ]?([^“”„«»「」‘’\n]+?)[ ]?[”“»」’]
      | \*\*([^\s*]++)\*\*(?!\w)""",
    re.VERBOSE,
)
# Scripts written without spaces end a value where they resume.
UNSPACED = r"\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
NEXT_FIELD = r"""[&;,][A-Za-z_][A-Za-z_. ]{1,24}[=:] | </ | \\n | \\?["'`](?:[\s,;:)}\]>]|$)"""
BARE = re.compile(rf"(?:[A-Za-z\d=]++|(?!{NEXT_FIELD})[^\s{UNSPACED}])++", re.VERBOSE)

CLOSERS = {")": "(", "]": "[", "}": "{"}
# After a rejected value this long, the search goes on behind it, which keeps the search linear.
REREAD_CHARS = 256


class Value(NamedTuple):
    start: int
    end: int
    read_to: int
    is_quoted: bool


class Search(NamedTuple):
    """The secret, if there is one, and where to look for the next name."""

    secret: Span | None
    resume_at: int


def read_value(text: str, start: int) -> Value | None:
    if quoted := QUOTED.match(text, start):
        return Value(*quoted.span(quoted.lastindex or 0), quoted.end(), is_quoted=True)
    if not (bare := BARE.match(text, start)):
        return None
    word = bare[0].rstrip(".,;:").removesuffix("**")
    if word.startswith("(") and word.endswith(")"):
        return Value(start + 1, start + len(word) - 1, bare.end(), is_quoted=False)
    if word and word[-1] in CLOSERS and CLOSERS[word[-1]] not in word:
        word = word.rstrip(")]}")
    return Value(start, start + len(word), bare.end(), is_quoted=False)
