"""With no model: does an outdated statement reach `context` without the words that outdate it?"""

from itertools import islice
from pathlib import Path

import typer

from bench import datasets
from bench.harness import Api, row, server
from slowwave_worker.language.text import sentences

CASES = Path(__file__).with_suffix(".txt")
LONG_CHAT_TURNS = 150
MARK = "(said later"


def measure(api: Api, name: str, changes: list[list[str]], afterwards: list[list[str]]) -> None:
    users = [f"{name} {number}" for number in range(len(changes))]
    for user, change, rest in zip(users, changes, afterwards, strict=True):
        said = [{"role": "user", "content": text} for text in (*change, *rest)]
        api.client.publish(user, "chat", said)
    api.settle()
    shown = wrongly = 0
    for user, (statement, change) in zip(users, changes, strict=True):
        context = api.client.recall(user, statement, limit=1).context
        lines = [line for line in context.splitlines() if statement in line]
        later = {words.partition('")')[0] for line in lines for words in line.split(MARK)[1:]}
        right = {words for words in later if words.partition('"')[2] in change}
        # A change that the rules have read stands in the statement's place.
        is_shown = bool(right) or any(each in context for each in sentences(change))
        shown += is_shown
        wrongly += len(later - right)
        if not is_shown:
            row("missed", statement, change)
    row(name, f"{shown} of {len(changes)} changes shown", f"{wrongly} other sentences shown")


def main(locomo: Path) -> None:
    lines = [line for line in CASES.read_text("utf-8").splitlines() if not line.startswith("#")]
    changes = [line.split(" | ") for line in lines if " | " in line]
    asides = [line for line in lines if " | " not in line]
    sessions = (each for history in datasets.locomo(locomo) for each in history.sessions.values())
    chat = (turn["content"] for session in sessions for turn in session)
    with server() as api:
        measure(api, "then asides", changes, [asides] * len(changes))
        measure(
            api, "then a long chat", changes, [[*islice(chat, LONG_CHAT_TURNS)] for _ in changes]
        )


if __name__ == "__main__":
    typer.run(main)
