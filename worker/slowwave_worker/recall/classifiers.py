"""Tells what a query asks for, and what a statement is about, from vectors that exist anyway.

Each classifier is a ridge regression on a few examples, embedded by whichever embedder is in use.
So it knows the wordings and the languages that the embedder does, and no list of phrases.
"""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np

from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.encoders.encoder import Encoder

EXAMPLES = tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8"))
RIDGE = 1.0  # times the examples' variance, so that it suits any embedder's spread of cosines


@dataclass(frozen=True)
class Classifier:
    """A label's score is about 1 for a text like its examples, and 0 for one like the others."""

    directions: dict[str, Floats]
    offsets: dict[str, float]

    def scores(self, vector: Floats) -> dict[str, float]:
        return {
            label: float(direction @ vector) + self.offsets[label]
            for label, direction in self.directions.items()
        }


def fit(
    examples: Mapping[str, Sequence[str]], embed: Callable[[Sequence[str]], Floats]
) -> Classifier:
    vectors = embed([text for texts in examples.values() for text in texts])
    targets = np.repeat(np.eye(len(examples)), [*map(len, examples.values())], axis=0)
    centre, shares = vectors.mean(axis=0), targets.mean(axis=0)
    centred = vectors - centre
    similarities = centred @ centred.T
    penalty = RIDGE * max(similarities.diagonal().mean(), 1e-6) * np.eye(len(vectors))
    directions = np.linalg.solve(similarities + penalty, targets - shares).T @ centred
    return Classifier(
        dict(zip(examples, directions.astype(np.float32), strict=True)),
        dict(zip(examples, (shares - directions @ centre).tolist(), strict=True)),
    )


@dataclass(frozen=True)
class Classifiers:
    """Fitted on first use, so that a process can start while its embedder is down."""

    encoder: Encoder

    @cached_property
    def queries(self) -> Classifier:
        return fit(EXAMPLES["queries"], self.encoder.as_queries)

    @cached_property
    def statements(self) -> Classifier:
        return fit(EXAMPLES["statements"], self.encoder.as_passages)
