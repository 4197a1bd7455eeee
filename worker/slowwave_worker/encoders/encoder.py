"""Text to vectors: for a record, a passage at a time; and for a query."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slowwave_worker.encoders.embedders import Embedder, Embedding, Floats, unit
from slowwave_worker.language.text import is_small_talk, passage_spans

ALL = slice(None)
# Questions with their answers, on unrelated subjects: they show what a model's cosines mean.
CALIBRATION_PAIRS = (
    ("Where did I park the car?", "I left the car on level three of the station garage."),
    ("What is my sister's job?", "My sister started working as a vet last spring."),
    ("Which database do we use?", "We store the orders in Postgres."),
    ("How do I take my coffee?", "A flat white with oat milk is my usual."),
    ("When is the rent due?", "The landlord wants paying on the first of each month."),
    ("What instrument am I learning?", "My cello lessons are going slowly but well."),
    ("Why did the build fail?", "The compiler ran out of memory during the nightly build."),
    ("Where are we going on holiday?", "We booked two weeks by the sea in Croatia."),
    ("What did the doctor say?", "My knee needs six weeks of physiotherapy."),
    ("What is growing in the garden?", "The tomatoes and runner beans are finally coming up."),
)


class Scale(NamedTuple):
    """One embedder's typical cosines, which put every embedder's on the same footing."""

    unrelated: float
    related: float

    def closeness(self, cosine: Floats) -> Floats:
        """0 for a query and an unrelated text; 1 for a query and a typical answer."""
        return (cosine - self.unrelated) / (self.related - self.unrelated)

    def similarity[Cosines: (float, Floats)](self, cosine: Cosines) -> Cosines:
        """0 for two unrelated texts; 1 for two that are identical."""
        return (cosine - self.unrelated) / (1 - self.unrelated)

    def cosine_at(self, similarity: float) -> float:
        """The cosine that lies this share of the way from unrelated to identical."""
        return self.unrelated + similarity * (1 - self.unrelated)


class Passage(NamedTuple):
    number: int
    span: tuple[int, int]
    dense: Floats
    word_signs: bytes  # the signs of each word's vector, a bit apiece, for late interaction


class QueryVectors(NamedTuple):
    text: str
    dense: Floats
    words: Floats | None = None


class Encoder:
    def __init__(self, embedder: Embedder, query_prefix: str, passage_prefix: str) -> None:
        self.embedder = embedder
        self.identity = f"{embedder.identity} {passage_prefix}".strip()
        self._query_prefix = query_prefix
        self._passage_prefix = passage_prefix

    @cached_property
    def _calibration(self) -> tuple[Floats, int]:
        """The cosine of each question with each answer, and the vectors' length."""
        texts = [self._query_prefix + question for question, _ in CALIBRATION_PAIRS]
        texts += [self._passage_prefix + answer for _, answer in CALIBRATION_PAIRS]
        questions, answers = np.split(np.array([e.vector for e in self.embedder.embed(texts)]), 2)
        return questions @ answers.T, answers.shape[1]

    @property
    def dimensions(self) -> int:
        _, dimensions = self._calibration
        return dimensions

    @cached_property
    def scale(self) -> Scale:
        cosines, _ = self._calibration
        unrelated = float(cosines[~np.eye(len(cosines), dtype=bool)].mean())
        return Scale(unrelated, max(float(cosines.diagonal().mean()), unrelated + 0.01))

    def passages(self, texts: Sequence[str], which: slice = ALL) -> dict[str, list[Passage]]:
        """Each text's passages. Small talk has none: it is stored, and never searched for."""
        encoded: dict[str, list[Passage]] = {text: [] for text in texts}
        pieces = [
            (text, number, span)
            for text in encoded
            if not is_small_talk(text)
            for number, span in list(enumerate(passage_spans(text)))[which]
        ]
        inputs = [self._passage_prefix + text[start:end] for text, _, (start, end) in pieces]
        for (text, number, span), found in zip(pieces, self.embedder.embed(inputs), strict=True):
            encoded[text].append(Passage(number, span, found.vector, _signs(found)))
        return encoded

    def words_of(self, part: str, passage: str) -> slice:
        """Which of a passage's `word_signs` belong to this part of it."""
        before = self._passage_prefix + passage[: passage.index(part)]
        return slice(self.embedder.count_words(before), self.embedder.count_words(before + part))

    def query(self, text: str) -> QueryVectors:
        [(vector, words)] = self.embedder.embed([self._query_prefix + text])
        return QueryVectors(text, vector, unit(words) if words is not None and len(words) else None)

    def as_queries(self, texts: Sequence[str]) -> Floats:
        return self._vectors(self._query_prefix, texts)

    def as_passages(self, texts: Sequence[str]) -> Floats:
        return self._vectors(self._passage_prefix, texts)

    def _vectors(self, prefix: str, texts: Sequence[str]) -> Floats:
        return np.array([e.vector for e in self.embedder.embed([prefix + text for text in texts])])


def _signs(embedding: Embedding) -> bytes:
    return b"" if embedding.words is None else np.packbits(embedding.words > 0, axis=1).tobytes()
