"""The value assigned to a name, in the syntax of any settings file, markup or program."""

import re

from slowwave_worker.language.redaction.labels import (
    COMPOUND,
    LAST_WORD,
    SUFFIX,
    Kind,
    Label,
)
from slowwave_worker.language.redaction.reading import (
    REREAD_CHARS,
    Search,
    Value,
    read_value,
)
from slowwave_worker.language.redaction.spans import MARK, Text
from slowwave_worker.language.redaction.values import NOT_A_VALUE, PREDICATE, Evidence, is_secret

# PASSWORD_BACKUP
QUALIFIER = rf"_(?!{COMPOUND}|{LAST_WORD.pattern})[a-z]{{2,16}}"
# name: PASSWORD, value: ...
VALUE_FIELD = r"""["']?(?:,|</\w{1,9}>)?\s{1,24}["'<]?(?:value|string)["']?[ ]?[:=>]"""
# password: str = ...
TYPED = r":[ ]?&?\w{3,12}[ ]=|[ ]string[ ]="
# "password": ..., **Password:** ..., ['password'] = ...
OPERATOR = r"[\\\"'`*\]]{0,3}[ \t]{0,24}(?:(?:=>|[=!]==?)(?=[ \"'])|:=|[:=：]|->|→)(?:\*\*(?=\s))?"
# define("PASSWORD", "..."), setPassword("...")
ARGUMENT = r"""["']\)?,(?=[ ]?["'][^"'\n]{1,128}["'][ ]?\))|\((?=["'])
    | ["']\)\.(?:send_?keys|fill|type)\("""
# <password>...</password>
ELEMENT = r"""">|(?:[ ][\w:]{1,24}="[^"<]{0,200}"){0,3}>(?:<!\[cdata\[)?"""
# The value is alone on the line below.
NEXT_LINE = r"(?:[|>]-?)?\r?\n\s{0,24}(?:```\w{0,9}\n)?(?=\S{1,256}+[ ]?(?:\r?\n|$))"
ASSIGNMENT = re.compile(
    rf"""(?:{SUFFIX}|(?P<qualifier>{QUALIFIER}))(?:[ ]\([\w ]{{1,24}}\))?
    (?:{VALUE_FIELD}|{TYPED}|{OPERATOR}|(?P<argument>{ARGUMENT})|(?P<element>{ELEMENT}))
    [ \t]{{0,24}}(?P<below>{NEXT_LINE})?""",
    re.VERBOSE,
)
ELEMENT_TEXT = re.compile(r"\s{0,24}+([^<\n]{1,4096}+)\s{0,24}+</")
NAME_CHARS = 48
LINE_START = re.compile(r"^[ -]*+(?:export )?[\w.-]*+\Z", re.MULTILINE)
LAST_ON_LINE = re.compile(r"""(?![\\"'`“„«「‘*]|[bfr]["'])[!-~]{1,256}+(?=\r?\n|$)""")
LINE_END = re.compile(r"[ \t]{0,24}(?:\r?\n|$|[ ]#)")


def search(text: Text, label: Label, assignment: re.Match[str]) -> Search:
    if assignment["element"]:
        inner = ELEMENT_TEXT.match(text.written, assignment.end())
        word = inner[1].rstrip().removesuffix("]]>") if inner else ""
        if inner and is_secret(word, label.kind, Evidence.CERTAIN):
            return Search((inner.start(1), inner.start(1) + len(word)), inner.end())
        return Search(None, assignment.end())
    value = _rest_of_line(text, label, assignment) or read_value(text.written, assignment.end())
    if not value or text.written.startswith(MARK, value.start):
        return Search(None, assignment.end())
    word = text.written[value.start : value.end]
    is_next_name = assignment["below"] and (
        "=" in word.rstrip("=") or text.written[value.read_to - 1] == ":"
    )
    if not is_next_name and is_secret(word, label.kind, _evidence(text, label, assignment, value)):
        return Search((value.start, value.end), value.read_to)
    return Search(None, value.read_to if len(word) > REREAD_CHARS else assignment.end())


def _rest_of_line(text: Text, label: Label, assignment: re.Match[str]) -> Value | None:
    """A line that is one setting ends its value, whatever punctuation is in it."""
    is_variable = assignment[0] == "=" and text.written[label.start].isupper()
    if not (is_variable or assignment[0] == ": "):
        return None
    if not LINE_START.search(text.lower, max(label.start - NAME_CHARS, 0), label.start):
        return None
    word = LAST_ON_LINE.match(text.written, assignment.end())
    if not word:
        return None
    return Value(
        word.start(), word.start() + len(word[0].rstrip(".,;")), word.end(), is_quoted=False
    )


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
