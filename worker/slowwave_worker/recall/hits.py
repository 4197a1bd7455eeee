"""Search hits, laid out by their place in the conversation, and the shortlist drawn from them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slowwave_worker.domain.ids import PLACE_BITS, PLACE_MASK
from slowwave_worker.encoders.encoder import Scale
from slowwave_worker.storage.search import Matches, Search

Numbers = NDArray[np.float64]
Addresses = list[tuple[int, int]]  # each record's position, and its best passage

OFFSETS = np.array([-2, -1, 0, 1, 2])
TWO_BEFORE, BEFORE, ITSELF, AFTER, TWO_AFTER = range(len(OFFSETS))  # the columns of `around`
# For the shortlist only: how much a match at each offset says for a turn.
SPREAD = np.array([0.25, 0.5, 1, 0.25, 0.1])
SESSION_SHARE = 0.4
REPLY_SHARE = 0.6
FULL = 0.9  # a search that returns this share of its limit has left weaker hits out


class Hits:
    """A row for each record that was hit, sorted so that a session's turns lie side by side."""

    def __init__(self, results: Iterable[tuple[Search, Matches]], scale: Scale) -> None:
        self._runs: dict[int, int] = {}
        self.floor = scale.unrelated
        slots, passages, scores, traits, sizes = [], [], [], [], []
        for search, found in results:
            by_meaning, size = search.by == "meaning", len(found.scores)
            slots += self._slots(position for position, _ in found.addresses)
            passages += [passage for _, passage in found.addresses]
            scores += found.scores
            traits.append(
                (by_meaning, search.partitions == ("other_turns",), search.in_named_period)
            )
            sizes.append(size)
            if by_meaning and search.partitions == ("user_turns",) and size >= search.limit * FULL:
                self.floor = max(self.floor, found.scores[-1])

        # A last row of zeros stands for every place that was not hit.
        self.slots, row = np.unique([*slots, 1 << 62], return_inverse=True)
        row, score = row[:-1], np.array(scores)
        dense, replied, dated = np.repeat(traits, sizes, axis=0).T
        self.cosine, bm25 = np.full(len(self.slots), -1.0), np.zeros(len(self.slots))
        np.maximum.at(self.cosine, row[dense], score[dense])
        np.maximum.at(bm25, row[~dense], score[~dense])
        dense_range, top_bm25 = max(self.cosine.max() - self.floor, 1e-9), max(bm25.max(), 1e-9)
        self.dense = np.maximum(self.cosine - self.floor, 0) / dense_range
        self.sparse = bm25 / top_bm25
        self.match = self.dense + self.sparse

        self._replied, self._dated = np.zeros((2, len(self.slots)), bool)
        self._replied[row[replied]] = self._dated[row[dated]] = True

        merit = np.where(dense, (score - self.floor) / dense_range, score / top_bm25)
        self._passage = self._best_passages(row, np.array(passages, int), merit)

    def _best_passages(self, row: Any, passage: Any, merit: Numbers) -> NDArray[np.int64]:
        best = np.zeros(len(self.slots), np.int64)
        if not passage.any():
            return best
        pairs, pair = np.unique(row << 16 | passage, return_inverse=True)
        ascending = pairs[np.argsort(np.bincount(pair, np.maximum(merit, 0) + 1e-3 * merit))]
        best[ascending >> 16] = ascending & 0xFFFF
        return best

    def _slots(self, positions: Iterable[int]) -> list[int]:
        """Positions, with each run's number shortened so that numpy can hold them."""
        runs = self._runs
        return [
            runs.setdefault(position >> PLACE_BITS, len(runs)) << PLACE_BITS | position & PLACE_MASK
            for position in positions
        ]

    def slots_of(self, positions: Iterable[int]) -> NDArray[np.int64]:
        return np.array(self._slots(positions), np.int64)

    def rows(self, slots: NDArray[np.int64]) -> NDArray[np.intp]:
        rows = np.searchsorted(self.slots, slots)
        return np.where(self.slots[rows] == slots, rows, len(self.slots) - 1)

    def around(self, slots: NDArray[np.int64]) -> NDArray[np.intp]:
        """For each slot, the rows of the two turns before it, itself, and the two after."""
        return self.rows(slots[:, None] + OFFSETS)

    def per_session(self, values: Numbers, slots: NDArray[np.int64], combine: np.ufunc) -> Numbers:
        totals = np.zeros(len(self._runs))
        combine.at(totals, self.slots[:-1] >> PLACE_BITS, values[:-1])
        return totals.take(slots >> PLACE_BITS)

    def shortlist(
        self, turns: int, others: int, *, favour_user: bool
    ) -> tuple[Addresses, Addresses]:
        """The turns, and the other records, most worth reading: best first."""
        hit = self.slots[:-1]
        is_turn = (hit & PLACE_MASK) > 0
        slots = np.unique(hit[is_turn, None] + OFFSETS[BEFORE:])
        slots = slots[(slots & PLACE_MASK) > 0]
        rows = self.around(slots)
        own = rows[:, ITSELF]
        merit = self.match[rows] @ SPREAD + self._dated[own] + 1e-3 * self.cosine[own]
        merit += SESSION_SHARE * self.per_session(self.match, slots, np.maximum)
        if favour_user:
            merit[self._replied[own]] *= REPLY_SHARE
        distilled = (self.match + self._dated + 1e-3 * self.cosine)[:-1][~is_turn]
        return (
            self._addresses(slots[np.argsort(-merit)[:turns]]),
            self._addresses(hit[~is_turn][np.argsort(-distilled)[:others]]),
        )

    def _addresses(self, slots: NDArray[np.int64]) -> Addresses:
        runs, passages = list(self._runs), self._passage[self.rows(slots)].tolist()
        return [
            (runs[slot >> PLACE_BITS] << PLACE_BITS | slot & PLACE_MASK, passage)
            for slot, passage in zip(slots.tolist(), passages, strict=True)
        ]
