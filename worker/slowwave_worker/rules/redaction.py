"""Takes secrets out of text. Every pattern runs in time linear in the text."""

import re
from typing import Any

MARK = "[redacted]"

PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s|\\[nr]|[A-Za-z-]{4,12}: [^\n]{0,80}|[A-Za-z0-9+/=]{16,}"
    r"|[A-Za-z0-9+/=]++(?=(?:\s|\\[nr]){0,9}(?:-----END|=)))*+"
    r"(?:-----END [A-Z ]{0,30}-----)?"
)
VENDOR_KEY = re.compile(
    r"""(?<![A-Za-z0-9_-])(?:
        sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{20,}
      | gh[pousr]_\w{20,} | github_pat_\w{20,} | glpat-[\w-]{20,} | xox[abeprs]-[\w-]{10,}
      | xapp-[\w-]{20,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{30,} | ya29\.[\w-]{20,}
      | (?:hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9]{30,} | pypi-[\w-]{50,} | sw_[\w-]{40,}
      | SG\.[\w-]{20,}+\.[\w-]{20,} | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
      | \d{8,10}:AA[\w-]{33}
    ) | (?<=hooks\.slack\.com/services/)[\w/]{20,}""",
    re.VERBOSE | re.ASCII,
)
URL_PASSWORD = re.compile(r"(?P<label>://[^\s:/@]{0,128}:)[^\s/]{1,256}(?=@)")
AUTHORIZATION = re.compile(
    r"(?P<label>\b[Bb]earer |[Aa]uthorization: (?:Basic|Token) )"
    r"(?=[\w.~+/=-]{0,200}[\d=]|[A-Za-z]{20})[\w.~+/=-]{12,}",
    re.ASCII,
)
SECRET_NAME = (
    r"password|passwd|passphrase|secret|(?:api|access|secret|private|account)[ _-]?key"
    r"|(?:api|access|auth|refresh|bot|session)[ _-]?token|(?-i:_TOKEN)|(?<=[?&])token"
)
# A value with a digit, or a quoted one, is taken as a secret; `os.environ["KEY"]` is code.
LABELLED = re.compile(
    rf"""(?P<label>(?:{SECRET_NAME})(?:\\?["']?[ ]?[:=][ ]?|[ ]is:?[ ])\\?["']?)
    (?![$<\[{{]|[\w.]{{1,60}}[(\[])
    (?:(?<=["'])[^\s"'\\]{{6,256}}(?=\\?["'])
      |(?=[^\s"']{{0,64}}\d)[^\s"'\\&,;]{{5,256}}[^\s"'\\&,;.])""",
    re.VERBOSE | re.IGNORECASE,
)
SECRET_FIELD = re.compile(rf"(?:{SECRET_NAME})$", re.IGNORECASE)
CARD = re.compile(
    r"""(?<![\w/=-])(?<!\d\.)(?:
        (?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|6[245]\d\d|35\d\d)([ -]?)\d{4}\1\d{4}\1\d{4}
      | 3[04678]\d\d([ -]?)\d{6}\2\d{4,5}
    )(?![\w-]|\.\d)""",
    re.VERBOSE | re.ASCII,
)
# Most turns have nothing like a secret, and one quick scan says so.
SUSPECT = re.compile(r"[\d_=:-]|[A-Za-z]{20}|pass|secret|key|token", re.IGNORECASE)


def _unless_just_a_number(match: re.Match[str]) -> str:
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if luhn % 10 else MARK


def redact(text: str) -> str:
    if not SUSPECT.search(text):
        return text
    text = VENDOR_KEY.sub(MARK, PRIVATE_KEY.sub(MARK, text))
    for pattern in (URL_PASSWORD, AUTHORIZATION, LABELLED):
        text = pattern.sub(rf"\g<label>{MARK}", text)
    return CARD.sub(_unless_just_a_number, text)


def redact_json(value: Any, name: str = "") -> Any:
    match value:
        case str():
            return MARK if SECRET_FIELD.search(name) else redact(value)
        case list():
            return [redact_json(item) for item in value]
        case dict():
            return {key: redact_json(item, key) for key, item in value.items()}
    return value
