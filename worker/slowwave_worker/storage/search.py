"""How the store is asked to search, and what it answers."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from slowwave_worker.domain.record import Record
from slowwave_worker.domain.user_summary import Names
from slowwave_worker.encoders.embedders import Floats, unit

# Each owner's points lie in these, and a search names the ones that it covers.
Partition = Literal["user_turns", "other_turns", "distilled", "tombstones", "summary"]

TURNS: tuple[Partition, ...] = ("user_turns", "other_turns")
DISTILLED: tuple[Partition, ...] = ("distilled",)
LIVE: tuple[Partition, ...] = (*TURNS, *DISTILLED)
WITH_TOMBSTONES: tuple[Partition, ...] = (*LIVE, "tombstones")
EVERY: tuple[Partition, ...] = (*WITH_TOMBSTONES, "summary")


class Days(NamedTuple):
    """Both ends are included, and either may be open."""

    first: date | None = None
    last: date | None = None

    def within(self, first: date | None, last: date | None) -> Days:
        return Days(
            max(filter(None, (self.first, first)), default=None),
            min(filter(None, (self.last, last)), default=None),
        )


class Search(NamedTuple):
    partitions: tuple[Partition, ...]
    by: Literal["meaning", "keywords"]
    limit: int
    days: Days = Days()
    kinds: Sequence[str] = ()  # of distilled records; none means all
    in_named_period: bool = False


class Matches(NamedTuple):
    """The passages that a search found, best first."""

    addresses: list[tuple[int, int]]  # each one's record's position, and its own number
    scores: list[float]


class StoredPassage(Struct, frozen=True, rename={"int8_vector": "int8", "word_signs": "words"}):
    span: tuple[int, int] | None = None
    int8_vector: bytes = b""
    word_signs: bytes = b""


class Survey(NamedTuple):
    """What a recall's first round trip brings."""

    names: Names
    standing: list[tuple[Record, StoredPassage]]
    matches: list[Matches]


def word_bits(word_signs: bytes, dimensions: int) -> Floats:
    """A row for each word: 1 where its vector is positive, and 0 elsewhere."""
    packed = np.frombuffer(word_signs, np.uint8).reshape(-1, bytes_per_word(dimensions))
    return np.unpackbits(packed, axis=1, count=dimensions).astype(np.float32)


def bytes_per_word(dimensions: int) -> int:
    return -(-dimensions // 8)


def word_vectors_of(passage: StoredPassage, dimensions: int) -> Floats:
    """From their signs, scaled so that a product with a unit vector estimates their cosine."""
    signs = 2 * word_bits(passage.word_signs, dimensions) - 1
    return np.asarray(signs * np.sqrt(np.pi / 2 / dimensions), np.float32)


def vectors_of(passages: Sequence[StoredPassage], dimensions: int) -> Floats:
    joined = b"".join(passage.int8_vector or bytes(dimensions) for passage in passages)
    return unit(np.frombuffer(joined, np.int8).reshape(-1, dimensions).astype(np.float32))
