"""What people and programs call their secrets."""

import re
from enum import Enum
from string import ascii_lowercase
from typing import NamedTuple

from slowwave_worker.language.redaction.spans import Text


class Kind(Enum):
    PASSWORD = "password"  # chosen by a person, so it may look like anything
    KEY = "key"  # made by a machine, and the name leaves no doubt
    TOKEN = "token"  # the name has innocent meanings too, so the value must look random
    ANY_KEY = "any key"  # "key" and no more: as a token, but a UUID here is a row's id
    PIN = "pin"


class Label(NamedTuple):
    """The last word of a secret's name: the KEY of STRIPE_API_KEY."""

    start: int
    end: int
    kind: Kind


# Distinct enough to end a longer word: PGPASSWORD, Routerpasswort.
PASSWORD_WORDS = frozenset(
    """password passwords passwd pasword passphrase passcode passwort kennwort
    contraseña contrasena mot_de_passe palavra-passe wachtwoord lösenord lösenordet adgangskode
    passord passordet salasana salasanani hasło haslo jelszó jelszavam şifre şifrem şifresi
    kata_sandi mật_khẩu пароль пароля κωδικός סיסמה הסיסמה كلمة_المرور كلمة_السر पासवर्ड รหัสผ่าน
    密码 密碼 パスワード 비밀번호 비번 pass_phrase seed_phrase recovery_phrase""".split()
)
# These also end ordinary words (compass, monkey, spin), so they must begin a word or a hump.
SHORT_WORDS = {
    Kind.PASSWORD: "pwd pw p/w psk mdp senha heslo parola clave pass",
    Kind.TOKEN: """token tokens secret secrets key keys credential credentials auth authorization
        salt cookie session sessionid jsessionid phpsessid sid clé chave chiave schlüssel sleutel
        ключ токен 密钥 令牌 キー トークン""",
    Kind.PIN: "pin pin_code pin_number cvv cvv2 cvc security_code",
}
KINDS = dict.fromkeys(PASSWORD_WORDS, Kind.PASSWORD) | {
    word: kind for kind, words in SHORT_WORDS.items() for word in words.split()
}
# Nothing but literals, longest first: that is what `re` searches fastest.
LAST_WORD = re.compile(
    "(?:{})(?![a-z])".format("|".join(sorted(KINDS, key=len, reverse=True)).replace("_", "[ _]"))
)

# The word before says whose key or pass it is, or that it is no secret at all.
KEY_OWNERS = tuple(
    """api access secret private account signing encryption master auth client app subscription
    service license licence refresh bot session bearer webhook consumer""".split()
)
PASS_OWNERS = tuple("db sql smtp mail user admin root redis ftp ssh wifi store key require".split())
OTHER_KEYS = tuple(
    """public pub publishable site primary foreign partition sort row cache idempotency object
    issue project routing page next continuation sync cursor host gpio led commit""".split()
)
OTHER_PASSES = ("boarding", "season", "first", "second", "day", "rail", "ski", "bus", "mountain")
QUESTIONS = frozenset("has is use need needs require requires show hide forgot min max num".split())
OWNER_REACH_CHARS = 16
# "pass" is a password where it is given a value, unless that is a count of tests.
PASS_IS_ASSIGNED = re.compile(r"""["']?[ ]?[:=](?![ ]?\d{1,6}\W{1,3}fail)""")
# After a word ("monthly pass", "Netflix pass"), what follows must look like a password too.
PASS_IS_TOLD = re.compile(
    r"(?::[ ]?|[ ]is[ ]|[ ])(?=\S{0,24}?[a-z]\S{0,24}?\d|\S{0,9}\d\S{0,9}[@#%^&*!])\S{7}"
)

# What may end a secret's name and leave it one: API_KEY_2, but not password_length.
SUFFIX = (
    r"(?:[_.-]?\d{1,2}|[_.-]?(?:prod(?:uction)?|dev|staging|test|live|old|new|value|plain|data"
    r"|confirm(?:ation)?|b64|base(?:64)?|hex))?"
)
# With one of these after it, a name is that of something else: password_length, "password manager".
COMPOUND = r"""(?:manager|field|policy|reset|hash|length|strength|protect|generator|vault|file|app
    |input|form|page|prompt|require|rule|expir|algorithm|type|name|id\b|size|limit|count
    |path|url|hint|last)"""
FIELD_END = re.compile(rf"{SUFFIX}:$")


def next_label(text: Text, start: int, end: int) -> Label | None:
    for word in LAST_WORD.finditer(text.lower, start, end):
        if kind := _kind_of(text, word):
            return Label(*word.span(), kind)
    return None


def kind_of_field(name: str) -> Kind | None:
    """The kind of secret that a field or a column of this name holds, if any."""
    text, position = Text.of(f"{name}:"), 0
    while label := next_label(text, position, len(text.lower)):
        if FIELD_END.match(text.lower, label.end):
            return label.kind
        position = label.end
    return None


def _kind_of(text: Text, match: re.Match[str]) -> Kind | None:
    word, start = match[0].replace(" ", "_"), match.start()
    before = text.lower[max(start - OWNER_REACH_CHARS, 0) : start]
    owner = before.rstrip(" _.-")
    kind = KINDS[word]
    if kind is Kind.TOKEN and owner.endswith(KEY_OWNERS):
        return Kind.KEY if word.startswith(("key", "token", "secret", "schl")) else kind
    if word in ("pass", "pw", "pwd") and owner.endswith(PASS_OWNERS):
        return kind
    if before[-1:] != " " and owner[len(owner.rstrip(ascii_lowercase)) :] in QUESTIONS:
        return None
    if word in PASSWORD_WORDS:
        return kind
    is_hump = text.written[start].isupper() and text.written[start - 1].islower()
    if before[-1:].isalnum() and word.isascii() and before[-1].isascii() and not is_hump:
        return None
    follows_word = before.endswith(" ") and owner[-1:].isalpha()
    pass_is_given = PASS_IS_TOLD if follows_word else PASS_IS_ASSIGNED
    if word == "pass" and not pass_is_given.match(text.lower, match.end()):
        return Kind.TOKEN
    if word == "session" and not text.lower.startswith("=", match.end()):
        return None
    others = OTHER_PASSES if kind is Kind.PASSWORD else OTHER_KEYS
    if owner.endswith(others):
        return None
    is_whole_name = not (is_hump or before.endswith(("_", "-")))
    return Kind.ANY_KEY if word in ("key", "keys") and is_whole_name else kind
