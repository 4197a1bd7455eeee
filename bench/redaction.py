"""Redaction's two error rates, and its cost on ordinary and on hostile text."""

import json
import re
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

import typer

from bench import datasets
from bench.redaction_corpus import Item, generate, read_forms
from slowwave_worker.language.redaction import MARK, redact, redact_json

SECRETS_PER_FORM = 10
ORDINARY_PER_FORM = 100
HOSTILE_CHARS = 250_000
HOSTILE_UNITS = (
    *("a", "1", " ", "\n", "pw ", "pw=", "pw:a1b2 ", 'pw="', "pw=“", "pw>", "key ", "pw a b c d "),
    *("密码", "://a:", "://a:b@", "sk-", "eyJ", "eyJaaaaaaaa.", "mysql ", "curl -u ", "login a "),
    *("4111 ", "4111111111111111 ", "a,", "a,pw\n", "a,pw\n,", "@a.bc:", "x is my pw ", "bearer "),
    "password " + "A" * 127 + "( ",
    *("-----BEGIN PRIVATE KEY-----", "login(", "token=a(", "auth:", "pw:\n", "http "),
)


def goes_whole(item: Item) -> bool:
    """Whether the mark stands exactly where the secret stood, and all else is as it was."""
    given, redacted = _as_text(item.value), _as_text(redact_json(item.value))
    expected = given.replace(item.secret, MARK)
    # An AWS key's id goes with its secret.
    return redacted == re.sub(r"AKIA\w{16}", MARK, expected)


def _as_text(value: Any) -> str:
    # Without quotes, because a number that is a secret becomes a string.
    return value if isinstance(value, str) else json.dumps(value).replace('"', "")


def is_touched(item: Item) -> bool:
    return redact_json(item.value) != item.value


def _seconds(text: str) -> float:
    started = time.process_time()
    redact(text)
    return time.process_time() - started


def _report(name: str, errors: list[str], total: int, what: str, show: bool) -> None:
    print(f"{name}: {len(errors)} of {total} {what} ({len(errors) / total:.3%})")
    if show:
        for error, count in Counter(errors).most_common():
            print(f"    {count} x {error!r}")


def main(
    locomo: Path | None = None, longmemeval: Path | None = None, seed: int = 1, show: bool = False
) -> None:
    for name, forms in read_forms().items():
        if name.startswith("secrets"):
            items = list(generate(forms, SECRETS_PER_FORM, seed))
            errors, what = [item.form for item in items if not goes_whole(item)], "not gone whole"
        else:
            items = list(generate(forms, ORDINARY_PER_FORM, seed))
            errors, what = [item.form for item in items if is_touched(item)], "touched"
        _report(name, errors, len(items), what, show)
    for name, histories in datasets.named(locomo, longmemeval).items():
        sessions = (session for history in histories for session in history.sessions.values())
        turns = {turn["content"] for session in sessions for turn in session}
        _report(name, [turn for turn in turns if redact(turn) != turn], len(turns), "touched", show)
        cost, length = median(map(_seconds, turns)), median(map(len, turns))
        print(f"    median turn: {length:.0f} characters, {cost * 1e6:.0f} µs")
    costs = {unit: _seconds(unit * (HOSTILE_CHARS // len(unit))) for unit in HOSTILE_UNITS}
    for unit, cost in Counter(costs).most_common(12 if show else 1):
        print(f"{HOSTILE_CHARS} characters of {unit!r}: {cost:.2f} s")


if __name__ == "__main__":
    typer.run(main)
