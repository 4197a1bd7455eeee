"""Late interaction: how much of the query, word by word, each candidate covers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from slowwave_worker.domain.ids import PLACE_BITS
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.recall.hits import BEFORE, ITSELF, OFFSETS, Numbers
from slowwave_worker.storage.search import bytes_per_word, word_bits

Integers = NDArray[np.int64]

MOST_QUERY_WORDS = 32
WORDS_AT_A_TIME = 128  # unpacked, they still fit in the processor's cache
LEAST_LEAD = 0.15  # of a cosine over the median. Less is chance, which must not be magnified
ALL, RARE = range(2)  # the halves of a row: each word's match, and its lead over the others'


def word_signals(words: Floats, word_signs: Sequence[bytes], slots: Integers) -> dict[str, Numbers]:
    """For each candidate: alone, or with the other candidates near it."""
    best = _best_matches(words[:MOST_QUERY_WORDS], word_signs)
    # A word that most candidates match tells them apart least.
    stands_out = np.maximum(best - np.median(best, axis=0), 0)
    stands_out /= stands_out.max(axis=0).clip(LEAST_LEAD)
    rarity = 1 / np.sqrt((stands_out**2).sum(axis=0).clip(1))
    spread = best.max(axis=0) - best.mean(axis=0) + 1e-6
    spread, rarity = spread / spread.sum(), rarity / rarity.sum()
    both = np.hstack([best, stands_out])
    around = _at_offsets(both, slots, OFFSETS)
    with_before = np.hsplit(around[BEFORE : ITSELF + 1].max(axis=0), 2)
    nearby = np.hsplit(around.max(axis=0), 2)
    in_session = np.hsplit(_at_offsets(both, slots >> PLACE_BITS, OFFSETS[[ITSELF]])[0], 2)
    return {
        "words": best.mean(axis=1),
        "words_with_before": with_before[ALL] @ spread,
        "words_in_session": in_session[ALL] @ spread,
        "rare_words_with_before": with_before[RARE] @ rarity,
        "rare_words_nearby": nearby[RARE] @ rarity,
        "rare_words_in_session": in_session[RARE] @ rarity,
    }


def _best_matches(words: Floats, word_signs: Sequence[bytes]) -> Numbers:
    """A row for each candidate: each query word's cosine with the nearest of its words."""
    dimensions = words.shape[1]
    width = bytes_per_word(dimensions)
    blobs = [signs or bytes(width) for signs in word_signs]
    signs, step = b"".join(blobs), WORDS_AT_A_TIME * width
    products = [
        word_bits(signs[start : start + step], dimensions) @ words.T
        for start in range(0, len(signs), step)
    ]
    starts = np.cumsum([0, *(len(blob) // width for blob in blobs[:-1])])
    nearest = np.maximum.reduceat(np.concatenate(products), starts)
    return np.asarray((2 * nearest - words.sum(axis=1)) / np.sqrt(dimensions))


def _at_offsets(matches: Numbers, places: Integers, offsets: Integers) -> Numbers:
    """For each offset and candidate: each word's best match there, or else in its own place."""
    order = np.argsort(places)
    taken, firsts = np.unique(places[order], return_index=True)
    at_place = np.maximum.reduceat(matches[order], firsts)
    wanted = offsets[:, None] + places
    rows = np.searchsorted(taken, wanted).clip(max=len(taken) - 1)
    return np.asarray(
        at_place[np.where(taken[rows] == wanted, rows, np.searchsorted(taken, places))]
    )
