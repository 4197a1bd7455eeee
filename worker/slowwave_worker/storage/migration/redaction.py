"""Format 1's redactor. Do not improve it: format 1's fingerprints are of the text that it left.

They cannot be converted, because the secrets are gone, and a tombstone has no text at all. So an
arriving message is also looked for under the fingerprint that format 1 would have given it.
"""

import re

MARK = "[redacted]"

PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s|\\[nr]|[A-Za-z-]{4,12}: [^\n]{0,80}|[A-Za-z0-9+/=]{16,}"
    r"|[A-Za-z0-9+/=]++(?=(?:\s|\\[nr]){0,9}(?:-----END|=)))*+"
    r"(?:-----END [A-Z ]{0,30}-----)?"
)
VENDOR_KEY = re.compile(
    r"""(?:(?<![\w-])|(?<=\\[nrt]))(?:
        (?:sk-|xai-|pplx-|sw_|r8_)(?=[\w-]{0,60}(?:[A-Z]|[a-z\d]{20}))[\w-]{20,}
      | [sr]k_(?:live|test)_\w{10,} | (?:whsec|gh[pousr]|github_pat)_\w{20,}
      | (?:glpat|xapp|GOCSPX)-[\w-]{20,} | xox[abeprs]-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | AIza[\w-]{30,} | ya29\.[\w-]{20,} | (?:hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9]{30,}
      | pypi-[\w-]{50,} | SG\.[\w-]{20,}+\.[\w-]{20,} | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
      | \d{8,10}:AA[\w-]{33}
    ) | (?<=hooks\.slack\.com/services/)[\w/]{20,}""",
    re.VERBOSE | re.ASCII,
)
LOGIN = re.compile(
    r"""(?P<label>://[^\s:/@]{0,128}:)[^\s/]{1,256}(?=@)
      | (?P<flag>\bcurl\b[^\n]{0,200}?\ (?:-u|--user)\ ["']?[\w.@-]{1,64}:)
        [^\s"'$][^\s"']{0,256}""",
    re.VERBOSE,
)
AUTHORIZATION = re.compile(
    r"(?P<label>\b[Bb]earer |[Aa]uthorization[\\\"']{0,2}: ?[\\\"']{0,2}(?:Basic|Token) )"
    r"(?=[\w.~+/=-]{0,200}[\d=]|[A-Za-z]{20})[\w.~+/=-]{12,}",
    re.ASCII,
)
PASSWORD_NAME = r"pass(?:word|wd|phrase|code)|pwd|(?:db|sql|smtp|mail|user|admin|root|redis)_?pass"
KEY_NAME = (
    r"secret(?:_key_base)?|(?:api|access|secret|private|account|signing)[ _-]?key"
    r"|(?:(?:api|access|auth|refresh|bot)[ _-]?)?token"
    r"|(?<!PRIMARY)(?<!CACHE)(?<!PUBLIC)(?<!IDEMPOTENCY)(?-i:_KEY)"
)
LABELLED = re.compile(
    rf"""(?P<label>
        (?:(?P<password>{PASSWORD_NAME})|{KEY_NAME})
        (?:[*\\"']{{0,3}}\s{{0,8}}(?:=>|:=|[:=])\**\s{{0,8}} | \ is:?\  | (?<=--password)[ ])
        (?P<quote>\\?["'`])?
    )(?P<value>(?(quote)[^"'`\\\n]|(?!&\w{{1,40}}=)[^\s"'`\\,;]){{4,256}})""",
    re.VERBOSE | re.IGNORECASE,
)
CREDENTIAL_NAME = r"(?:api|access|auth|refresh|bot|secret|private)[ _-]?(?:key|token)"
CREDENTIAL = re.compile(CREDENTIAL_NAME, re.IGNORECASE)
# A variable, a path, a call, a placeholder or a rule stands where the secret would.
STAND_IN = re.compile(
    r"\$(?:[{(]|[A-Z_]+$|[a-z_]+$)|[<\[{]|[~.]?/[a-z.]+/|[\w.]+[(\[]|\*+$"
    r"|\d+-(?:char|digit|letter|word|bit)"
)
LOOKS_RANDOM = re.compile(r"(?=[A-Za-z]{0,99}\d)(?=\d{0,99}[A-Za-z])[A-Za-z\d]{8}")
NOT_JUST_WORDS = re.compile(r"[\d!@#$%^&*+]")
CARD = re.compile(
    r"""(?<![\w/-])(?<!\d\.)(?:
        (?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|6[245]\d\d|35\d\d)([ -]?)\d{4}\1\d{4}\1\d{4}
      | 3[04678]\d\d([ -]?)\d{6}\2\d{4,5}
    )(?![\w-]|\.\d)""",
    re.VERBOSE | re.ASCII,
)
# Most turns have nothing like a secret, and one quick scan says so.
SUSPECT = re.compile(r"[\d_=:]|-\w|[A-Za-z]{20}|pass|secret|key|token", re.IGNORECASE)
IN_EVERY_LABEL = re.compile("pass|pwd|secret|key|token")


def _after_its_label(match: re.Match[str]) -> str:
    label, quoted = match["label"], bool(match["quote"])
    value = match["value"] if quoted else match["value"].rstrip(".)?!")
    if STAND_IN.match(value):
        return match[0]
    if match["password"]:
        assigned = label.isupper() and label.endswith("=")
        is_secret = quoted or assigned or bool(NOT_JUST_WORDS.search(value))
    else:
        unbroken = " " not in value and len(value) >= 8
        is_credential = CREDENTIAL.search(label) and (quoted or NOT_JUST_WORDS.search(value))
        is_secret = unbroken and bool(is_credential or LOOKS_RANDOM.search(value))
    return label + MARK + match["value"][len(value) :] if is_secret else match[0]


def _unless_just_a_number(match: re.Match[str]) -> str:
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if luhn % 10 else MARK


def as_formerly_redacted(text: str) -> str:
    if not SUSPECT.search(text):
        return text
    text = VENDOR_KEY.sub(MARK, PRIVATE_KEY.sub(MARK, text))
    text = LOGIN.sub(rf"\g<label>\g<flag>{MARK}", text)
    text = AUTHORIZATION.sub(rf"\g<label>{MARK}", text)
    if IN_EVERY_LABEL.search(text.casefold()):
        text = LABELLED.sub(_after_its_label, text)
    return CARD.sub(_unless_just_a_number, text)
