"""How well queries and statements are told apart, on wordings that nothing was tuned to.

python -m bench.intents [--locomo FILE]
"""

import argparse
import tomllib
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from bench import datasets
from bench.harness import row
from slowwave_worker.clients import make_encoder
from slowwave_worker.domain.user_summary import name_hashes
from slowwave_worker.recall.classifiers import Classifiers
from slowwave_worker.recall.intent import BY_TIME, ORDINARY, Intent
from slowwave_worker.recall.query import QueryReader
from slowwave_worker.recall.standing import LEAST_SCORE
from slowwave_worker.settings import Settings

WORDINGS = tomllib.loads(Path(__file__).with_name("intent_wordings.toml").read_text("utf-8"))
NOW = datetime(2025, 6, 18, tzinfo=UTC)


def label_of(intent: Intent) -> str:
    return "ordinary" if intent in ORDINARY else intent.value


def report(name: str, outcomes: list[tuple[str, str]], default: str) -> None:
    """Each outcome is the right label and the one given. The default is the cheapest error."""
    right = sum(wanted == given for wanted, given in outcomes)
    missed = sum(wanted != given == default for wanted, given in outcomes)
    row(name, len(outcomes), right, missed, len(outcomes) - right - missed)


def queries(reader: QueryReader) -> None:
    for group, wordings in WORDINGS["queries"].items():
        outcomes = [
            (label, label_of(reader.read(text, [], frozenset(), NOW)[0].intent))
            for label, texts in wordings.items()
            for text in texts
        ]
        report(f"queries, {group}", outcomes, "ordinary")


def statements(classifiers: Classifiers) -> None:
    for group, wordings in WORDINGS["statements"].items():
        outcomes = []
        for label, texts in wordings.items():
            for scores in map(
                classifiers.statements.scores, classifiers.encoder.as_passages(texts)
            ):
                sure = (name for name in ("style", "identity") if scores[name] >= LEAST_SCORE)
                outcomes.append((label, next(sure, "other")))
        report(f"statements, {group}", outcomes, "other")


def fact_questions(reader: QueryReader, path: Path) -> None:
    intents: Counter[Intent] = Counter()
    for history in datasets.locomo(path):
        if history.split == "fit":
            names = {turn["name"] for turns in history.sessions.values() for turn in turns}
            speakers = frozenset(hashed for name in names for hashed in name_hashes(name))
            intents.update(
                reader.read(q.text, [], speakers, q.at)[0].intent for q in history.questions
            )
    quick = sum(count for intent, count in intents.items() if intent.mode == "execution")
    row("LoCoMo, first five", "quick mode", "answered by time")
    row(intents.total(), quick, sum(intents[intent] for intent in BY_TIME))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path)
    locomo = parser.parse_args().locomo
    classifiers = Classifiers(make_encoder(Settings()))
    reader = QueryReader(classifiers.encoder.query, classifiers.queries)
    row("wordings", "count", "right", "taken as ordinary", "taken as another kind")
    queries(reader)
    statements(classifiers)
    if locomo:
        fact_questions(reader, locomo)


if __name__ == "__main__":
    main()
