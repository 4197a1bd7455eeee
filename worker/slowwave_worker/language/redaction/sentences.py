"""The value that a sentence gives to a name: "my password for Gmail is ..."."""

import re

from slowwave_worker.language.redaction.assignments import ASSIGNMENT
from slowwave_worker.language.redaction.labels import (
    COMPOUND,
    Kind,
    Label,
    next_label,
)
from slowwave_worker.language.redaction.reading import (
    REREAD_CHARS,
    UNSPACED,
    Search,
    Value,
    read_value,
)
from slowwave_worker.language.redaction.spans import MARK, Span, Text
from slowwave_worker.language.redaction.values import PREDICATE, Evidence, is_secret

# In a sentence, a secret follows one of these words, or the name itself.
LINKS = frozenset(
    """is was are to be now still as 's it's its use try ? = - – — -> ist lautet war auf
    es era a est c'est é è e para är er on je jest naar adalah là это на теперь""".split()
)
# Not so in /password/reset or "password manager", but in "password reset to ...".
NAME_ENDS = re.compile(
    rf"[ ](?!{COMPOUND}(?![a-z]{{0,6}}[ ]to[ ]|\w*\d))|'s[ ]|[\t,?{UNSPACED}]", re.VERBOSE
)
# tiger42 is a password when it is near that word, unless it is introduced as somebody's name.
WORD_AND_DIGITS = re.compile(r"[a-z]{4,}\d{2,}")
BEFORE_A_NAME = frozenset(
    "user username account login for of on by from in into with my the".split()
)
GAP = re.compile(r"[ \t,]{0,8}+(?:(?<=:)\s{1,8})?")
UNSPACED_RUN = re.compile(rf"[{UNSPACED}]{{1,24}}")
SENTENCE_REACH_WORDS = 9
PIN_REACH_CHARS = 24
NAMED_AFTER_REACH_CHARS = 160
# "X is my password", "use X as the password". Read backwards from the name.
NAMED_AFTER = re.compile(
    r"""(?<!\S)["'`]?(\S{4,128}?)["'`]?[ ](?:is|was|as|for)[ ](?:an?|my|the|our|your|his|her)
        [ ](?:[\w-]{1,16}[ ]){0,2}$""",
    re.VERBOSE,
)
NAMED_AFTER_CUE = re.compile(r" (?:is|was|as|for) (?:an?|my|the|our|your|his|her) ")

# "My password is sunflower." has the grammar of "My password is wrong."
PLAIN_WORD = re.compile(r"[A-Za-z][A-Za-z_-]{4,}!?")
SENTENCE_END = re.compile(r"[.,]?[ ]?(?:\n|$)|[.,][ ]")


def search(text: Text, label: Label) -> Search:
    """Reads on from the name, word by word, to the end of the sentence or the next name."""
    position, previous = label.end, ""
    if not NAME_ENDS.match(text.lower, position):
        return Search(None, position)
    for _ in range(SENTENCE_REACH_WORDS):
        gap = GAP.match(text.written, position)
        position = gap.end() if gap else position
        if run := UNSPACED_RUN.match(text.written, position):
            if next_label(text, *run.span()) or "。" in run[0]:
                break
            position, previous = run.end(), "，" if "，" in run[0][:-1] else "is"
            continue
        value = read_value(text.written, position)
        if not value or text.written.startswith(MARK, value.start):
            break
        word = text.written[value.start : value.end]
        if not value.is_quoted:
            word = word.rstrip("?")
            value = value._replace(end=value.start + len(word))
        if _is_told(text, value, label.kind, previous, position - label.end):
            return Search((value.start, value.end), value.read_to)
        inner = next_label(text, position, value.read_to)
        if inner and (len(word) <= REREAD_CHARS or ASSIGNMENT.match(text.lower, inner.end)):
            break
        position, previous = value.read_to, text.lower[position : value.read_to]
        if previous.endswith("."):
            break
    return Search(None, position)


def _is_told(text: Text, value: Value, kind: Kind, previous: str, distance: int) -> bool:
    word = text.written[value.start : value.end]
    is_option_value = value.is_quoted and previous.startswith("--")
    is_linked = previous in LINKS or previous.endswith(":") or is_option_value
    if previous and not is_linked:
        if previous not in BEFORE_A_NAME and WORD_AND_DIGITS.fullmatch(word):
            return is_secret(word, kind, Evidence.STATED)
        return "=" not in word.rstrip("=") and is_secret(word, kind, Evidence.NEARBY)
    if kind is Kind.PIN and (distance > PIN_REACH_CHARS or _is_postcode(text, value)):
        return False
    if kind is Kind.PASSWORD and previous in ("is", "is:", "was", "to"):
        is_last_word = PLAIN_WORD.fullmatch(word) and SENTENCE_END.match(text.written, value.end)
        is_plain = is_last_word and previous != "to" and not PREDICATE.fullmatch(word.rstrip("!"))
        if value.is_quoted or (is_plain and distance <= len(" is: ")):
            return is_secret(word, kind, Evidence.CERTAIN)
    return is_secret(word, kind, Evidence.STATED)


def _is_postcode(text: Text, value: Value) -> bool:
    """India's postcodes are called PIN codes, and have six digits."""
    before = text.lower[max(value.start - 16, 0) : value.start]
    return value.end - value.start == 6 and "code" in before and "pin" in before


def named_after(text: Text, earliest: int, label: Label) -> Span | None:
    start = max(earliest, label.start - NAMED_AFTER_REACH_CHARS)
    if not NAMED_AFTER_CUE.search(text.lower, start, label.start):
        return None
    named = NAMED_AFTER.search(text.written, start, label.start)
    if text.lower.startswith(" ", label.end) and not NAME_ENDS.match(text.lower, label.end):
        return None
    return named.span(1) if named and is_secret(named[1], label.kind, Evidence.STATED) else None
