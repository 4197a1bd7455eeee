"""Secrets and ordinary items in the forms people paste, model-written and filled from a seed.

A form names its blanks in «guillemets». In a secret's form, the blank in capitals is the secret.
"""

import json
import random
import re
import string
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

FORMS = Path(__file__).with_name("redaction_forms.txt")
BLANK = re.compile(r"«(\w+)»")
HEADING = re.compile(r"^== ", re.MULTILINE)
BASE62 = string.ascii_letters + string.digits
WORDS = "tiger maple sunset harbor violet pickle rocket willow falcon copper meadow biscuit".split()


class Item(NamedTuple):
    form: str
    value: Any  # a text, or metadata
    secret: str  # empty in an ordinary item


def with_check_digit(digits: str) -> str:
    doubled = "".join(str(int(digit) * (2 - n % 2)) for n, digit in enumerate(reversed(digits)))
    return digits + str(-sum(map(int, doubled)) % 10)


def fillers(rng: random.Random) -> dict[str, Callable[[], str]]:
    def chars(count: int, alphabet: str = BASE62) -> str:
        return "".join(rng.choices(alphabet, k=count))

    def digits(count: int) -> str:
        return chars(1, "123456789") + chars(count - 1, string.digits)

    def in_fours(text: str, gap: str = " ") -> str:
        return gap.join(re.findall(".{1,4}", text))

    def hexadecimal(count: int) -> str:
        return chars(count, "0123456789abcdef")

    def password() -> str:
        word, other = rng.sample(WORDS, 2)
        return rng.choice(
            [
                f"{word}{digits(2)}",
                f"{word.title()}{digits(4)}!",
                f"{word.title()}({digits(4)})!",
                f"{word.title()}{chars(1, '@#$&*_.-')}{other}{digits(1)}",
                f"p@{chars(2)},{digits(1)}{chars(5)}",
                f"{chars(2)}{digits(1)}{chars(1, '!@#$%^&*')}{chars(6)}",
                f"{chars(5)}{digits(1)}{chars(8)}",
            ]
        )

    def vendor_key() -> str:
        prefix, length = rng.choice(
            [
                ("sk-proj-", 48),
                ("sk-ant-api03-", 90),
                ("ghp_", 36),
                ("github_pat_", 70),
                ("glpat-", 20),
                ("AIza", 35),
                ("hf_", 34),
                ("sk_live_", 24),
                (f"xoxb-{digits(11)}-", 24),
                ("npm_", 36),
                (f"SG.{chars(22)}.", 43),
                (f"eyJ{chars(17)}.eyJ{chars(40)}.", 43),
            ]
        )
        return prefix + chars(length)

    def card() -> str:
        prefix = rng.choice(["4", "51", "55", "2221", "6011", "3528"])
        return with_check_digit(prefix + chars(15 - len(prefix), string.digits))

    def iban() -> str:
        country, length = rng.choice([("DE", 18), ("ES", 20), ("AT", 16), ("FR", 23), ("PL", 24)])
        account = chars(length, string.digits)
        check = 98 - int(f"{account}{int(country[0], 36)}{int(country[1], 36)}00") % 97
        return in_fours(f"{country}{check:02}{account}")

    def private_key() -> str:
        body = "\n".join(chars(length, BASE62 + "+/") for length in (64, 64, 64, 10))
        kind = rng.choice(["", "RSA ", "OPENSSH "]) + "PRIVATE KEY"
        return f"-----BEGIN {kind}-----\n{body}==\n-----END {kind}-----"

    return {
        "password": password,
        "word": lambda: "".join(rng.sample(WORDS, 2)),
        "phrase": lambda: " ".join(rng.sample(WORDS, 6)),
        "key": lambda: rng.choice([chars(32), hexadecimal(32), chars(43, BASE62 + "+/") + "="]),
        "vendor": vendor_key,
        "pem": private_key,
        "aws_id": lambda: "AKIA" + chars(16, string.ascii_uppercase + "234567"),
        "aws": lambda: chars(40, BASE62 + "+/"),
        "card": lambda: in_fours(card(), rng.choice(["", " ", "-"])),
        "plain_card": card,
        "amex": lambda: with_check_digit("37" + digits(12)),
        "pin": lambda: digits(4),
        "n": lambda: digits(rng.randint(1, 3)),
        # Half are as a card's number would be, which is far more than chance gives.
        "order": lambda: rng.choice([digits(16), card()]),
        "spaced": lambda: in_fours(rng.choice([digits(16), card()])),
        "tracking": lambda: in_fours("94" + digits(20)),
        "iban": iban,
        "sha": lambda: hexadecimal(40),
        "uuid": lambda: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "id": lambda: chars(22),
        "name": lambda: rng.choice(WORDS),
    }


def read_forms() -> dict[str, list[str]]:
    """The forms under each `== heading`. In the file, ⏎ stands for a line break."""
    sections = (part.splitlines() for part in HEADING.split(FORMS.read_text("utf-8"))[1:])
    return {head: [form.replace("⏎", "\n") for form in forms if form] for head, *forms in sections}


def generate(forms: list[str], each: int, seed: int) -> Iterator[Item]:
    fill = fillers(random.Random(seed))
    for form in forms * each:
        blanks = {name: fill[name.lower()]() for name in BLANK.findall(form)}
        text = BLANK.sub(lambda blank, blanks=blanks: blanks[blank[1]], form)
        secret = next((value for name, value in blanks.items() if name.isupper()), "")
        is_metadata = text.startswith("metadata ")
        yield Item(form, json.loads(text.split(" ", 1)[1]) if is_metadata else text, secret)
