"""Fits each turn's chance of being evidence on the "fit" halves, and lists one-token words.

It reads a folder that `bench.context --data DIR --split fit` has loaded, with the server stopped.
"""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.special import expit

from bench import datasets
from bench.context import gpt2
from bench.harness import row
from slowwave.requests import Recall
from slowwave_worker.bootstrap import Services, open_embedded
from slowwave_worker.domain.owner import Owner
from slowwave_worker.recall.chance import features
from slowwave_worker.recall.rank import merit
from slowwave_worker.recall.signals import Shortlist
from slowwave_worker.settings import Settings

PACKAGE = Path(str(files("slowwave_worker")))
SHIPPED = PACKAGE / "recall" / "chance.json"
RIDGE = 3.0
LONGMEMEVAL_WEIGHT = 2  # it has few questions, and is the only chat with an assistant
COMMONEST_TOKENS = 12_000  # GPT-2's are numbered by frequency; later tokenizers keep these too


class Case(NamedTuple):
    features: dict[str, np.ndarray]
    is_evidence: np.ndarray
    weight: np.ndarray


def case(shortlist: Shortlist, question: datasets.Question, weight: float) -> Case:
    records = [candidate.record for candidate in shortlist.candidates]
    is_turn = np.array([record.kind == "turn" for record in records])
    is_evidence = np.array(
        [r.kind == "turn" and (r.session_id, r.message_id) in question.evidence for r in records]
    )
    return Case(features(shortlist, merit(shortlist)), is_evidence, weight * is_turn)


def cases(services: Services, history: datasets.History) -> Iterator[Case]:
    weight = LONGMEMEVAL_WEIGHT if history.user.startswith("lme") else 1
    for question in history.questions:
        request = Recall(user_id=history.user, query=question.text, now=question.at)
        asked = services.recaller.begin(Owner("default", history.user), request)
        asked.open()
        if found := asked.shortlist():
            yield case(found, question, weight)


def fit(training: list[Case]) -> dict[str, float]:
    """Logistic regression."""
    names = list(training[0].features)
    x = np.concatenate([np.array([c.features[name] for name in names]).T for c in training])
    y = np.concatenate([c.is_evidence for c in training])
    weight = np.concatenate([c.weight for c in training])
    spread = np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    x, ridge = x / spread, RIDGE * (np.array(names) != "bias")

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = x @ weights
        value = weight @ (np.logaddexp(0, log_odds) - y * log_odds) + ridge @ weights**2
        return value, (weight * (expit(log_odds) - y)) @ x + 2 * ridge * weights

    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x / spread
    return dict(zip(names, fitted.round(3).tolist(), strict=True))


def whole_words() -> Iterable[str]:
    tokenizer = gpt2()
    tokens = (tokenizer.decode([id]) for id in range(COMMONEST_TOKENS))
    return sorted(token[1:] for token in tokens if re.fullmatch(r" [A-Za-z]{2,}", token))


def write_files(weights: dict[str, float]) -> None:
    SHIPPED.write_text(json.dumps(weights, indent=2) + "\n")
    words = textwrap.fill(" ".join(whole_words()), 100)
    (PACKAGE / "language" / "whole_words.txt").write_text(words + "\n")


def main(data: Path, locomo: Path, longmemeval: Path, write: bool = False) -> None:
    histories = [history for history in datasets.locomo(locomo) if history.split == "fit"]
    histories += [*map(datasets.as_messages, histories)]
    histories += [each for each in datasets.longmemeval(longmemeval) if each.split == "fit"]
    with open_embedded(data, Settings()) as services:
        weights = fit([case for history in histories for case in cases(services, history)])
    shipped = json.loads(SHIPPED.read_text())
    row("feature", "fitted", "shipped")
    for name, weight in weights.items():
        row(name, weight, shipped.get(name, ""))
    if write:
        write_files(weights)


if __name__ == "__main__":
    typer.run(main)
