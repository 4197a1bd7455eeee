"""Text to everything that search needs of it: dense and BM25 vectors, and two small sketches."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from qdrant_edge import Bm25, Bm25Config, SparseVector, TokenizerType

from slowwave_worker.encoders.embedders import Embedder, Embedding, Floats, unit
from slowwave_worker.language.text import is_small_talk, passage_starts

# Questions with their answers, on unrelated subjects: they show what a model's cosines mean.
PROBES = (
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

    def cosine_at(self, similarity: float) -> float:
        """The cosine that lies this share of the way from unrelated to identical."""
        return self.unrelated + similarity * (1 - self.unrelated)


class Passage(NamedTuple):
    span: tuple[int, int]
    dense: Floats
    sparse: SparseVector
    word_signs: bytes  # the signs of each word's vector, a bit apiece, for late interaction


class Probe(NamedTuple):
    dense: Floats
    sparse: SparseVector | None = None
    words: Floats | None = None


class Encoder:
    def __init__(self, embedder: Embedder, query_prefix: str, passage_prefix: str) -> None:
        self.embedder = embedder
        self.identity = f"{embedder.identity} {passage_prefix}".strip()
        self._query_prefix = query_prefix
        self._passage_prefix = passage_prefix
        config = Bm25Config(tokenizer=TokenizerType.Multilingual, ascii_folding=True, avg_len=30)
        self._bm25 = Bm25(config)

    @cached_property
    def _probe_cosines(self) -> tuple[Floats, int]:
        texts = [self._query_prefix + question for question, _ in PROBES]
        texts += [self._passage_prefix + answer for _, answer in PROBES]
        questions, answers = np.split(np.array([e.vector for e in self.embedder.embed(texts)]), 2)
        return questions @ answers.T, answers.shape[1]

    @property
    def dimensions(self) -> int:
        return self._probe_cosines[1]

    @cached_property
    def scale(self) -> Scale:
        cosines = self._probe_cosines[0]
        unrelated = float(cosines[~np.eye(len(cosines), dtype=bool)].mean())
        return Scale(unrelated, max(float(cosines.diagonal().mean()), unrelated + 0.01))

    def passages(self, texts: Sequence[str]) -> dict[str, list[Passage]]:
        """Each text's passages. Small talk has none: it is stored, and never searched for."""
        encoded: dict[str, list[Passage]] = {text: [] for text in texts}
        pieces = [
            (text, span, text[slice(*span)])
            for text in encoded
            if not is_small_talk(text)
            for span in pairwise([*passage_starts(text), len(text)])
        ]
        embeddings = self.embedder.embed([self._passage_prefix + piece for *_, piece in pieces])
        for (text, span, piece), embedding in zip(pieces, embeddings, strict=True):
            sparse = self._bm25.embed_document(piece)
            encoded[text].append(Passage(span, embedding.vector, sparse, _signs(embedding)))
        return encoded

    def probe(self, query: str) -> Probe:
        [(vector, words)] = self.embedder.embed([self._query_prefix + query])
        usable = unit(words) if words is not None and len(words) else None
        return Probe(vector, self._bm25.embed_query(query), usable)


def _signs(embedding: Embedding) -> bytes:
    return b"" if embedding.words is None else np.packbits(embedding.words > 0, axis=1).tobytes()
