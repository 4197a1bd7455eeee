"""Secrets that are called so: in an assignment of any syntax, or in a sentence."""

import re
from collections.abc import Iterator

from slowwave_worker.language.redaction import assignments, sentences
from slowwave_worker.language.redaction.assignments import ASSIGNMENT, OPERATOR
from slowwave_worker.language.redaction.labels import (
    KINDS,
    LAST_WORD,
    Kind,
    next_label,
)
from slowwave_worker.language.redaction.spans import MARK, Span, Text

# A passphrase is plain words, so it is known only by what it is called.
PHRASE = re.compile(
    r"""(?:pass[ ]?|seed[ _]|recovery[ _])phrase(?:[ ]is:?|[ ]?[:=])\s{1,4}
        (?!(?:a|an|the|not|too|very|just|what|that|in|on|to|for
             |longer|better|[a-z]{2,12}(?:ed|ly))[ ])
        ([a-z]{2,12}(?:[ ][a-z]{2,12}){3,23})(?=[.,\n]|$)""",
    re.VERBOSE,
)
# Codes that are issued in groups, which no reading of one word would take whole.
GROUPED_CODE = re.compile(
    r"""app(?:-specific)?[ ]password(?:[ ]is:?|[ ]?[:=])\s{1,4}
        ([a-z]{4}(?:[ ][a-z]{4}){3})(?=[.,\n]|$)
      | (?:backup|recovery)[ ]code(?:[ ]is:?|[ ]?[:=])\s{1,4}
        (?=[a-z-]{0,12}\d)
        ([a-z\d]{4,6}(?:-[a-z\d]{4,6}){1,7}|\d{4,6}(?:[ ]?\d{4,6}){1,7})(?![\w-])""",
    re.VERBOSE,
)

# A text with more names than this is a dump of data, and weighing each would hold up the server.
# In the rest of it, whatever is assigned to a secret's name goes, unless it is a plain word.
MAX_WEIGHED_LABELS = 2000
MIN_BULK_TOKEN_CHARS = 20
IN_BULK = re.compile(
    rf"""(?P<name>{LAST_WORD.pattern})(?:{OPERATOR}|[ ]is|>)[ ]?["']?(?!{re.escape(MARK)})
    (?=[^\s"'<]{{0,24}}?[\d@\#$%&*!]) (?P<secret>[^\s"'<]{{6,}}+)""",
    re.VERBOSE,
)


def find(text: Text) -> Iterator[Span]:
    if "phrase" in text.lower:
        yield from (phrase.span(1) for phrase in PHRASE.finditer(text.lower))
    if text.mentions(("app password", "specific password", "backup code", "recovery code")):
        yield from (code.span(code.lastindex or 0) for code in GROUPED_CODE.finditer(text.lower))
    position = 0
    for _ in range(MAX_WEIGHED_LABELS):
        if not (label := next_label(text, position, len(text.lower))):
            return
        if assignment := ASSIGNMENT.match(text.lower, label.end):
            secret, position = assignments.search(text, label, assignment)
        else:
            named_after = sentences.named_after(text, position, label)
            secret, position = sentences.search(text, label)
            secret = secret or named_after
        if secret:
            yield secret
    for match in IN_BULK.finditer(text.lower, position):
        is_token = KINDS[match["name"].replace(" ", "_")] is Kind.TOKEN
        if not is_token or len(match["secret"]) >= MIN_BULK_TOKEN_CHARS:
            yield match.span("secret")
