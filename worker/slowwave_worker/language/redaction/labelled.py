"""Secrets that are called so: in an assignment of any syntax, or in a sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from slowwave_worker.language.redaction.labels import LAST_WORD, SUFFIX, Kind, Label, next_label
from slowwave_worker.language.redaction.spans import MARK, Span, Text
from slowwave_worker.language.redaction.values import NOT_A_VALUE, Evidence, is_secret

# With one of these after it, a name is that of something else: password_length, "password manager".
COMPOUND = r"""(?:manager|field|policy|reset|hash|length|strength|protect|generator|vault|file|app
    |input|form|page|prompt|require|rule|expir|algorithm|type|name|id\b|size|limit|count|path|url|hint|last)"""

# What stands between a name and its value.
QUALIFIER = rf"_(?!{COMPOUND}|{LAST_WORD.pattern})[a-z]{{2,16}}"
VALUE_FIELD = r"""["']?(?:,|</\w{1,9}>)?\s{1,24}["'<]?(?:value|string)["']?[ ]?[:=>]"""
TYPED = r":[ ]?&?\w{3,12}[ ]=|[ ]string[ ]="
OPERATOR = r"[\\\"'`*\]]{0,3}[ \t]{0,24}(?:=>|:=|[=!]==?|[:=：]|->|→)(?:\*\*(?=\s))?"
ARGUMENT = r"""["']\)?,(?=[ ]?["'][^"'\n]{1,128}["'][ ]?\))|\((?=["'])
    | ["']\)\.(?:send_?keys|fill|type)\("""
ELEMENT = r"""">|(?:[ ][\w:]{1,24}="[^"<]{0,200}"){0,3}>(?:<!\[cdata\[)?"""
NEXT_LINE = r"(?:[|>]-?)?\r?\n\s{0,24}(?:```\w{0,9}\n)?(?=\S{1,256}+[ ]?(?:\r?\n|$))"
ASSIGNMENT = re.compile(
    rf"""(?:{SUFFIX}|(?P<qualifier>{QUALIFIER}))(?:[ ]\([\w ]{{1,24}}\))?
    (?:{VALUE_FIELD}|{TYPED}|{OPERATOR}|(?P<argument>{ARGUMENT})|(?P<element>{ELEMENT}))
    [ \t]{{0,24}}(?P<below>{NEXT_LINE})?""",
    re.VERBOSE,
)
ELEMENT_TEXT = re.compile(r"\s{0,24}+([^<\n]{1,4096}+)\s{0,24}+</")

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
LINE_END = re.compile(r"[ \t]{0,24}(?:\r?\n|$|[ ]#)")
CLOSERS = {")": "(", "]": "[", "}": "{"}
# After a rejected value this long, the search goes on behind it, which keeps the search linear.
REREAD_CHARS = 24

# In a sentence, a secret follows one of these words, or the name itself.
LINKS = frozenset(
    """is was are to be now still as 's it's its use try ? = - – — -> ist lautet war auf es era a est
    c'est é è e para är er on je jest naar adalah là это на теперь""".split()
)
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
# "X is my password", "use X as the password". Read backwards from the name.
NAMED_AFTER = re.compile(
    r"""(?<!\S)["'`]?(\S{4,128}?)["'`]?[ ](?:is|was|as|for)[ ](?:an?|my|the|our|your|his|her)
        [ ](?:[\w-]{1,16}[ ]){0,2}$""",
    re.VERBOSE,
)
NAMED_AFTER_CUE = re.compile(r" (?:is|was|as|for) (?:an?|my|the|our|your|his|her) ")

# A passphrase is plain words, so it is known only by what it is called.
PHRASE = re.compile(
    r"""(?:pass[ ]?|seed[ _]|recovery[ _])phrase(?:[ ]is:?|[ ]?[:=])\s{1,4}
        (?!(?:a|an|the|not|too|very|just|what|that|in|on|to|for|[a-z]{2,12}(?:ed|er|ly))[ ])
        ([a-z]{2,12}(?:[ ][a-z]{2,12}){3,23})(?=[.,\n]|$)""",
    re.VERBOSE,
)
# "My password is sunflower." has the grammar of "My password is wrong."
PLAIN_WORD = re.compile(r"[A-Za-z][A-Za-z_-]{4,}!?")
PREDICATE = re.compile(
    r"""[a-z-]*(?:ed|ing|ly|ble|ive|ous|ful|less|ent|ant|al|ic|ary|ory)
      | wrong|(?:in)?correct|(?:in)?valid|right|strong|short|long|empty|blank|(?:in)?secure|unsafe
      | simple|complex|unique|random|private|public|secret|ready|below|above|here|there|stolen
      | broken|forgotten|(?:un)?known|shown|given|written|reset|enough|better|great|weak|default
      | plaintext|clear|again|today|yours|taken|unset|false|rubbish|garbage|crucial|tricky|lengthy
      | (?:strong|long|short|weak|saf|simpl|easi|hard|old|new)e(?:r|st)""",
    re.VERBOSE | re.IGNORECASE,
)
SENTENCE_END = re.compile(r"[.,]?[ ]?(?:\n|$)|[.,][ ]")

# A text with more names than this is a dump of data, and weighing each would hold up the server.
# In the rest of it, whatever is assigned to a secret's name goes, unless it is a plain word.
MAX_WEIGHED_LABELS = 2000
IN_BULK = re.compile(
    rf"""{LAST_WORD.pattern}(?:{OPERATOR}|[ ]is|>)[ ]?["']?(?!{re.escape(MARK)})
    (?=[^\s"'<]{{0,24}}?[\d@\#$%&*!]) (?P<secret>[^\s"'<]{{6,}}+)""",
    re.VERBOSE,
)


class Value(NamedTuple):
    start: int
    end: int
    read_to: int
    is_quoted: bool


class Search(NamedTuple):
    """The secret, if there is one, and where to look for the next name."""

    secret: Span | None
    resume_at: int


def find(text: Text) -> Iterator[Span]:
    if "phrase" in text.lower:
        yield from (phrase.span(1) for phrase in PHRASE.finditer(text.lower))
    position = 0
    for _ in range(MAX_WEIGHED_LABELS):
        if not (label := next_label(text, position, len(text.lower))):
            return
        if assignment := ASSIGNMENT.match(text.lower, label.end):
            secret, position = _assigned(text, label, assignment)
        else:
            named_after = _named_after(text, position, label)
            secret, position = _in_sentence(text, label)
            secret = secret or named_after
        if secret:
            yield secret
    yield from (secret.span("secret") for secret in IN_BULK.finditer(text.lower, position))


def _read_value(text: str, start: int) -> Value | None:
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


def _assigned(text: Text, label: Label, assignment: re.Match[str]) -> Search:
    if assignment["element"]:
        inner = ELEMENT_TEXT.match(text.written, assignment.end())
        word = inner[1].rstrip().removesuffix("]]>") if inner else ""
        if inner and is_secret(word, label.kind, Evidence.CERTAIN):
            return Search((inner.start(1), inner.start(1) + len(word)), inner.end())
        return Search(None, assignment.end())
    value = _read_value(text.written, assignment.end())
    if not value or text.written.startswith(MARK, value.start):
        return Search(None, assignment.end())
    word = text.written[value.start : value.end]
    is_next_name = assignment["below"] and (
        "=" in word.rstrip("=") or text.written[value.read_to - 1] == ":"
    )
    if not is_next_name and is_secret(word, label.kind, _evidence(text, label, assignment, value)):
        return Search((value.start, value.end), value.read_to)
    return Search(None, value.read_to if len(word) > REREAD_CHARS else assignment.end())


def _evidence(text: Text, label: Label, assignment: re.Match[str], value: Value) -> Evidence:
    word = text.written[value.start : value.end]
    if assignment["qualifier"]:  # SMTP_PASSWORD_BACKUP, but also password_timeout
        is_plausible = label.kind in (Kind.PASSWORD, Kind.KEY) and not word.isdecimal()
        return Evidence.STATED if is_plausible else Evidence.NEARBY
    if assignment["argument"] or assignment["below"]:
        return Evidence.STATED
    if value.is_quoted:
        is_sentence = word[0].isupper() and word.count(" ") >= 2
        return Evidence.STATED if is_sentence else Evidence.CERTAIN
    if NOT_A_VALUE.fullmatch(word):
        return Evidence.STATED
    # A bare word is a variable in code and a value in a file of settings.
    name = text.written[label.start : label.end]
    if assignment[0].endswith("=") and name.isupper():
        return Evidence.CERTAIN
    if LAST_WORD.search(word.lower()) and word.isidentifier():
        return Evidence.NEARBY if word.islower() and "_" in word else Evidence.STATED
    is_setting = " =" not in assignment[0] and LINE_END.match(text.written, value.end)
    return Evidence.CERTAIN if is_setting and not PREDICATE.fullmatch(word) else Evidence.STATED


def _in_sentence(text: Text, label: Label) -> Search:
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
        value = _read_value(text.written, position)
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
    if kind is Kind.PIN and (distance > 24 or _is_not_a_pin(text, value)):
        return False
    if kind is Kind.PASSWORD and previous in ("is", "is:", "was", "to"):
        is_last_word = PLAIN_WORD.fullmatch(word) and SENTENCE_END.match(text.written, value.end)
        is_plain = is_last_word and previous != "to" and not PREDICATE.fullmatch(word.rstrip("!"))
        if value.is_quoted or (is_plain and distance <= len(" is: ")):
            return is_secret(word, kind, Evidence.CERTAIN)
    return is_secret(word, kind, Evidence.STATED)


def _is_not_a_pin(text: Text, value: Value) -> bool:
    """India's postcodes are called PIN codes, and have six digits."""
    before = text.lower[max(value.start - 16, 0) : value.start]
    return value.end - value.start == 6 and "code" in before and "pin" in before


def _named_after(text: Text, earliest: int, label: Label) -> Span | None:
    start = max(earliest, label.start - 160)
    if not NAMED_AFTER_CUE.search(text.lower, start, label.start):
        return None
    named = NAMED_AFTER.search(text.written, start, label.start)
    if text.lower.startswith(" ", label.end) and not NAME_ENDS.match(text.lower, label.end):
        return None
    return named.span(1) if named and is_secret(named[1], label.kind, Evidence.STATED) else None
