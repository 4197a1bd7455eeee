"""Retrieval: from a query to a shortlist of candidates, each with its signals."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from slowwave_worker.domain.ids import around, id_at
from slowwave_worker.encoders.encoder import QueryVectors, Scale
from slowwave_worker.language.cues import Cue
from slowwave_worker.recall.filters import Filters
from slowwave_worker.recall.hits import Hits
from slowwave_worker.recall.intent import Intent
from slowwave_worker.recall.query import Query
from slowwave_worker.recall.signals import AtHand, Candidate, Shortlist, measure
from slowwave_worker.recall.support import REACH
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.search import Matches, Search

SHORTLIST, THOROUGH_SHORTLIST, LONGEST_SHORTLIST, DISTILLED_SHORTLIST = 64, 128, 256, 16
TURNS_FOR_ONE_TERM = 512
SURROUNDED = 4  # so many of the likeliest turns are read with all that is within their reach
SMALL_TALK = Cue.SMALL_TALK.value

Found = Sequence[tuple[Search, Matches]]


@dataclass(frozen=True)
class Retrieval:
    stored: Repository
    filters: Filters
    scale: Scale
    limit: int
    thorough: bool

    def shortlist(
        self, query: Query, vectors: QueryVectors, found: Found, leaving_out: Collection[str] = ()
    ) -> Shortlist | None:
        hits, candidates, at_hand = self._read(found, query)
        is_echo = self.filters.is_echo
        if echoes := {c.position for c in candidates if is_echo(c.record, query)}:
            # The query's own turn matches perfectly, and would dwarf every other hit.
            found = [(search, _without(matches, echoes)) for search, matches in found]
            hits, candidates, at_hand = self._read(found, query)
        candidates = [
            candidate
            for candidate in candidates
            if not (record := candidate.record).cues & SMALL_TALK
            and record.id not in leaving_out
            and not (echoes and is_echo(record, query))
            and self.filters.admits(record)
        ]
        if not candidates:
            return None
        return measure(query, vectors, hits, candidates, at_hand, self.scale)

    def _turns_worth_reading(self, query: Query) -> int:
        """The fewer terms a question has, the less its evidence resembles it."""
        least = THOROUGH_SHORTLIST if self.thorough else SHORTLIST
        if not self.filters.wants_all_evidence:
            return least
        terms = 1 if query.intent is Intent.LIST else max(len(query.terms), 1)
        return max(least, min(TURNS_FOR_ONE_TERM // terms, LONGEST_SHORTLIST))

    def _read(self, found: Found, query: Query) -> tuple[Hits, list[Candidate], AtHand]:
        """The candidates, and with them the turns around those that are likely to be shown."""
        hits = Hits(found, self.scale)
        turns, distilled = hits.shortlist(
            max(self._turns_worth_reading(query), 2 * self.limit),
            max(DISTILLED_SHORTLIST, self.limit),
            favour_user=not query.about_assistant,
        )
        addresses = [*turns, *distilled]
        wanted = {position for position, _ in addresses}
        wanted.update(p for position, _ in turns[:SURROUNDED] for p in around(position, REACH))
        ids = {position: id_at(position) for position in wanted}
        best = {position: id_at(position, passage) for position, passage in addresses if passage}
        # Late interaction judges a word against the other hits. Among a few it magnifies chance.
        words = self.thorough or len(hits.slots) > SHORTLIST
        records, passages = self.stored.get_with_passages(
            [*ids.values(), *best.values()], words=words
        )
        candidates = [
            Candidate(position, records[id], passages.get(best.get(position, id), passages[id]))
            for position, _ in addresses
            if (id := ids[position]) in records
        ]
        return hits, candidates, {position: records.get(id) for position, id in ids.items()}


def _without(matches: Matches, positions: Collection[int]) -> Matches:
    kept = [n for n, (position, _) in enumerate(matches.addresses) if position not in positions]
    return Matches([matches.addresses[n] for n in kept], [matches.scores[n] for n in kept])
