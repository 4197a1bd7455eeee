"""Whether what stands beside a secret's name is the secret, or only talk about it."""

import re
from enum import IntEnum
from itertools import pairwise

from slowwave_worker.language.redaction.labels import Kind
from slowwave_worker.language.redaction.spans import MARK


class Evidence(IntEnum):
    """How firmly the text ties a value to the name. The firmer, the plainer the value may be."""

    NEARBY = 1  # password for the router, try X
    STATED = 2  # password is X, and more follows
    CERTAIN = 3  # PASSWORD=X, "password": "X"


# These stand where a secret would, and are none, however firmly they are assigned.
VARIABLE = r"""\$\{.* | \$\(.* | \$[A-Z_]+(?:_\d+)? | \$[a-z_]+(?:[A-Z][a-z]+)* | \$\d | \$env:\w+
    | %\w+%(?:\\.*)? | %\(\w+\)s | %s | \{\{.* | [\w:/\#-]*\{(?:\d?|[a-z_][\w. ]*)\}[\w:/{}-]*
    | <[\w -]+> | <%.*%> | !(?:vault|secret|Ref|Sub) | \[[A-Za-z _-]+\]"""
PLACEHOLDER = r"""[\W_]+ | (?:\w{2,8}[-_])?(?:[xX]{3,}|\.{3}|…|\*{3,})
    | (?i:(?:your|enter|insert|replace|confirm)[a-z _-]*
        | (?:my|new|the|a)?[ _-]?(?:password|(?:api|access|secret)?[ _-]?(?:key|token)):?
        | (?-i:[A-Z_]+_(?:PASSWORD|KEY|TOKEN|SECRET))
        | true|false|yes|no|on|off|none|null|nil|undefined|str|string|text|bool|boolean|bytes|any
        | required|optional|hidden|unchanged|n/a)"""
ADDRESS = r"[a-z]+://.* | www\..* | (?:~|\.{1,2})?/[A-Za-z._-][a-z\d._-]+/[\w./-]* | [A-Z]:\\.*"
STAND_IN = re.compile(f"{VARIABLE}|{PLACEHOLDER}|{ADDRESS}", re.VERBOSE)

# A call, an index or a member. Tiger(2024)! is none: it has a number for an argument, and a tail.
CODE = r"""(?=[A-Za-z_$]{3}|[a-z$]+\.)(?![a-z]*\d+[A-Z])[A-Za-z_$][\w.:$>-]*+
        (?:[(\[](?:["'].*|[A-Za-z_$][\w.,\[\]()"'=]*|\d{0,3}[)\]](?:\.[\w.()]*)?)?|<[A-Za-z]+>)
    | [a-z_$][A-Za-z_]*+\d?(?:(?:\??\.|->)[A-Za-z_]++\d?)+!?
    | [A-Z][A-Za-z]+-[A-Z][a-z]+[A-Z][a-z]+"""
# Rules, sums, dates and versions: 12-character, $25, 2024-05-01.
MEASURE = r"""\d{1,4}\+?(?:[-–]\d{1,3})?-?(?i:char|digit|letter|word|bit|byte|day|min|hour
                                          |month|year|factor|step|time|st\b|nd\b|rd\b|th\b)[a-z-]*
    | \d{1,3}[-–]\d{1,3} | [$€£]?\d{1,3}(?:[.,]\d{1,3})*[%+kx]? | \d{4}-\d\d-\d\d(?:T[\d:.Z+]+)?
    | [$€£]\d[\d,.–-]*(?:/\w+)? | \d\d?[:/.]\d\d?(?:[:/.]\d{2,4})?(?:[ap]m)?
    | v?\d+(?:\.\d+){2,3}"""
# Words with digits that come up in talk about passwords.
JARGON = r"""(?i:(?:sha|md|aes|rsa|pbkdf|argon|base|utf|wpa|oauth|fido|ed|tls|iso|rfc|[hre]s|win
                  |ipv|windows|office|iphone|ios|python|log|auth|ec|error)
                -?\d+[a-z]{0,2}(?:-[a-z\d]+)*
    | 1password|[2m]fa)"""
EMAIL = r"[\w.+-]++@[\w-]++(?:\.[a-z]{2,})+"
# The next setting, where this one has no value.
ATTRIBUTE = r"[a-z_-]{3,}=[^=].*"
NOT_A_VALUE = re.compile(f"{ATTRIBUTE}|{CODE}|{MEASURE}|{JARGON}|{EMAIL}", re.VERBOSE)

# Words, however they are joined: my-tls-cert-v2, base64Encoded, HTTP_TOKEN.
IDENTIFIER = re.compile(
    r"[_-]{0,2}(?:(?:[A-Z][a-z]{1,14}+|[a-z]{2,14}+|(?>[A-Z]{2,14}(?![a-z]))|v(?=\d))"
    r"\d{0,4}+[_./:-]?){1,8}"
)
# gpt-4o-mini-2024-07-18
SLUG = re.compile(r"(?=.*\b[a-z]+[g-z][a-z]+\b)[a-z\d.]{1,12}(?:-[a-z\d.]{1,12}){2,}")
UUID = re.compile(r"[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}", re.IGNORECASE)
# What is said of a password, rather than given as one: it is wrong, expired, memorable.
PREDICATE = re.compile(
    r"""[a-z-]*(?:ed|ing|ly|ble|ive|ous|ful|less|ent|ant|al|ic|ary|ory)
      | wrong|(?:in)?correct|(?:in)?valid|right|strong|short|long|empty|blank|(?:in)?secure|unsafe
      | simple|complex|unique|random|private|public|secret|ready|below|above|here|there|stolen
      | broken|forgotten|(?:un)?known|shown|given|written|reset|enough|better|great|weak|default
      | plaintext|clear|again|today|yours|taken|unset|false|rubbish|garbage|crucial|tricky|lengthy
      | (?:strong|long|short|weak|saf|simpl|easi|hard|old|new)e(?:r|st)""",
    re.VERBOSE | re.IGNORECASE,
)
# An authenticator's seed, which would pass for capitals joined by digits.
BASE32 = re.compile(r"(?=[A-Z]*[2-7])[A-Z2-7]{16,}=*")
YEAR = re.compile(r"(?:19|20)\d\d")
LETTER = re.compile(r"[^\W\d_]")
DIGIT = re.compile(r"\d")
# Punctuation at the end may be the sentence's, so it counts only inside a word.
SYMBOL = re.compile(r"[@#$%^&*+=~]|[!?;<>{}|\[]\w")

MIN_PASSWORD_CHARS = {Evidence.CERTAIN: 3, Evidence.STATED: 4, Evidence.NEARBY: 8}
MIN_KEY_CHARS = {Evidence.CERTAIN: 6, Evidence.STATED: 12, Evidence.NEARBY: 20}
MIN_TOKEN_CHARS = {Evidence.CERTAIN: 12, Evidence.STATED: 16}
JUDGED_CHARS = 128


def is_secret(value: str, kind: Kind, evidence: Evidence) -> bool:
    value = value[:JUDGED_CHARS]
    if kind is Kind.PIN:
        return evidence >= Evidence.STATED and value.isdecimal() and 3 <= len(value) <= 8
    shortest = MIN_PASSWORD_CHARS if kind is Kind.PASSWORD else MIN_KEY_CHARS
    if len(value) < shortest[evidence] or value == MARK or STAND_IN.fullmatch(value):
        return False
    if evidence < Evidence.CERTAIN and NOT_A_VALUE.fullmatch(value):
        return False
    if kind is Kind.PASSWORD:
        return evidence is Evidence.CERTAIN or _looks_chosen(value, evidence)
    if " " in value or (kind is Kind.ANY_KEY and UUID.fullmatch(value)):
        return False
    if kind is Kind.KEY:
        return evidence is Evidence.CERTAIN or _looks_random(value)
    if evidence is Evidence.NEARBY:
        return False
    return len(value) >= MIN_TOKEN_CHARS[evidence] and _looks_random(value)


def _looks_chosen(value: str, evidence: Evidence) -> bool:
    """Whether it looks like a password, rather than a word or a number in a sentence."""
    if not LETTER.search(value):
        return evidence is Evidence.STATED and not YEAR.fullmatch(value)
    has_digit, has_symbol = bool(DIGIT.search(value)), bool(SYMBOL.search(value))
    if evidence is Evidence.STATED:
        return has_digit or has_symbol or value.count("-") >= 3 or _looks_random(value)
    is_mixed_case = value not in (value.lower(), value.upper())
    return has_digit and (has_symbol or is_mixed_case) and MARK not in value


def _looks_random(value: str) -> bool:
    if BASE32.fullmatch(value):
        return True
    if not value.isascii() or IDENTIFIER.fullmatch(value) or SLUG.fullmatch(value):
        return False
    if DIGIT.search(value):
        return bool(LETTER.search(value))
    humps = sum(first.islower() and second.isupper() for first, second in pairwise(value))
    return humps >= 2
