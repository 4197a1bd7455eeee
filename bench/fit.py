"""Fits the relevance weights on the "fit" histories, and shows what each signal adds.

It reads a folder that `bench.recall --data` has loaded, with the server stopped.
"""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from scipy.optimize import minimize

from bench import datasets
from bench.harness import row
from slowwave.fields import Mode
from slowwave.requests import Recall
from slowwave_worker.bootstrap import Services, open_embedded
from slowwave_worker.domain.owner import Owner
from slowwave_worker.settings import Settings

# Each is fitted on that mode's shortlist. An embeddings endpoint gives no vectors for words.
MODELS: dict[str, Mode] = {"without_words": "execution", "with_words": "planning"}
RIDGE = 0.002
# LongMemEval has one question to LoCoMo's sixteen, and is the only one with an assistant.
EMPHASIS = {"LoCoMo": 1, "LongMemEval": 4}
GROUPS = {
    "meaning": ["closeness", "dense"],
    "+ keywords": ["keywords"],
    "+ who spoke": ["first_named_speaker", "named_speaker", "reply", "reply_asked_for"],
    "+ neighbouring turns": [
        "dense_2_before", "keywords_2_before", "dense_before", "keywords_before", "dense_after",
        "dense_2_after", "answers_question", "raises_topic",
    ],
    "+ the session": [
        "session_best", "session_dense", "session_keywords", "session_crowding", "opens_session",
    ],
    "+ dates": ["in_period", "near_period", "dated", "dated_for_when", "time_words_for_when"],
    "+ kind of answer": [
        "first_person", "ends_asking", "number", "number_for_amount", "name", "name_for_which",
    ],
    "+ late interaction": [
        "words", "words_with_before", "words_in_session", "rare_words_with_before",
        "rare_words_nearby", "rare_words_in_session",
    ],
}  # fmt: skip


class Case(NamedTuple):
    set: str
    split: str
    signals: dict[str, np.ndarray]
    credit: np.ndarray  # each candidate's share of the question's evidence


def cases(services: Services, name: str, history: datasets.History, mode: Mode) -> Iterator[Case]:
    owner = Owner("default", history.user)
    for question in history.questions:
        request = Recall(
            user_id=history.user,
            query=question.text,
            kinds=["turn"],
            limit=10,
            mode=mode,
            now=question.at,
        )
        asked = services.recaller.begin(owner, request)
        asked.open()
        found = asked.shortlist()
        ids = [(c.record.session_id, c.record.message_id) for c in found.candidates]
        credit = np.array([id in question.evidence for id in ids]) / len(question.evidence)
        yield Case(name, history.split, found.signals, credit)


def _matrix(case: Case, names: list[str]) -> np.ndarray:
    return np.array([case.signals.get(name, 0 * case.credit) for name in names]).T


def fit(training: list[Case], names: list[str]) -> np.ndarray:
    """Softmax regression of each piece of evidence against the candidates that are none."""
    x = np.concatenate([_matrix(case, names) for case in training])
    question = np.repeat(np.arange(len(training)), [len(case.credit) for case in training])
    credit = np.concatenate([case.credit * EMPHASIS[case.set] for case in training])
    credit, spread = credit / credit.sum(), x.std(axis=0) + 1e-6
    x = (x - x.mean(axis=0)) / spread

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        merit = x @ weights
        odds = np.exp(merit)
        rivals = np.bincount(question, odds * (credit == 0))[question]
        pull = credit / (odds + rivals)
        slope = (credit == 0) * odds * np.bincount(question, pull)[question] - pull * rivals
        value = credit @ (np.log(odds + rivals) - merit) + RIDGE * weights @ weights
        return value, slope @ x + 2 * RIDGE * weights

    return minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", tol=1e-12).x / spread


def recall_at_10(tested: list[Case], names: list[str], weights: np.ndarray) -> float:
    tops = (case.credit[np.argsort(-_matrix(case, names) @ weights)[:10]] for case in tested)
    return float(np.mean([top.sum() for top in tops]))


def main(data: Path, locomo: Path, longmemeval: Path, write: bool = False) -> None:
    sets, fitted = datasets.named(locomo, longmemeval), {}
    with open_embedded(data, Settings()) as services:
        for model, mode in MODELS.items():
            every = [
                c
                for name in sets
                for history in sets[name]
                for c in cases(services, name, history, mode)
            ]
            columns = [(name, split) for name in sets for split in ("fit", "held out")]
            row(model, *(f"{name}, {split}" for name, split in columns))
            names: list[str] = []
            for group, signals in GROUPS.items():
                if model == "with_words" or "words" not in signals:
                    names += signals
                    weights = fit([case for case in every if case.split == "fit"], names)
                    tested = ([case for case in every if case[:2] == column] for column in columns)
                    row(group, *(recall_at_10(some, names, weights) for some in tested))
            fitted[model] = dict(zip(names, weights.round(2).tolist(), strict=True))
    shipped = Path(str(files("slowwave_worker.recall") / "weights.json"))
    old = json.loads(shipped.read_text())
    gaps = (
        abs(old[model].get(name, 0) - w) for model in fitted for name, w in fitted[model].items()
    )
    print(f"The largest difference from the shipped weights is {max(gaps):.2f}.")
    if write:
        shipped.write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    typer.run(main)
