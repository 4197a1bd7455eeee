"""The read path: from a request to a reply."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from slowwave.replies import Recalled
from slowwave.requests import Recall
from slowwave_worker import views
from slowwave_worker.domain.ids import Owner, id_at, position_of
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.encoders.encoder import Encoder, Probe
from slowwave_worker.language.cues import Cue
from slowwave_worker.language.text import is_small_talk
from slowwave_worker.recall import context, selection
from slowwave_worker.recall.filters import Filters
from slowwave_worker.recall.heirs import find_heirs
from slowwave_worker.recall.hits import Hits
from slowwave_worker.recall.query import Query, mode_for, read_query
from slowwave_worker.recall.relevance import relevance
from slowwave_worker.recall.selection import Result, Scorer
from slowwave_worker.recall.signals import Candidate, Shortlist, measure
from slowwave_worker.storage.qdrant.points import STANDING_CONSTRAINT, vectors_of
from slowwave_worker.storage.qdrant.repository import Shelves, Store
from slowwave_worker.storage.redis.sessions import Sessions

QUICK_SHORTLIST, THOROUGH_SHORTLIST, DISTILLED_SHORTLIST = 64, 128, 16
LEAST_SHARE = 0.001
ECHO_S = 3600
SMALL_TALK = Cue.SMALL_TALK.value


class Recollection:
    """One recall. `gather` fills it in, and `reply` may be called at any time for what is ready."""

    def __init__(self, owner: Owner, request: Recall, policy: Policy, clock_time: datetime) -> None:
        self.owner = owner
        self.request = request
        self.now = request.now or clock_time
        self.mode = request.mode or mode_for(request.query)
        self.budget = policy.modes[self.mode]
        self._limit = request.limit or self.budget.core + self.budget.extended
        self._policy = policy
        self._filters = Filters(request, policy, self.now)
        self._scorer = Scorer(policy, request.scoring or policy.scoring, self.now)
        self._buffer: list[Result] = []
        self._constraints: list[Result] = []
        self._memories: list[Result] | None = None

    def gather(self, store: Store, sessions: Sessions, encoder: Encoder) -> None:
        if self.request.session_id:
            self._buffer = self._whole(sessions.buffer(self.owner, self.request.session_id))
        shelves = store.of(self.owner)
        constraints = shelves.find([STANDING_CONSTRAINT], ["distilled"])
        self._constraints = self._whole(c for c in constraints if not c.is_outdated(self.now))

        account = shelves.account()
        if account is None or (
            is_small_talk(self.request.query) and not self._asks_in_stop_words()
        ):
            self._memories = []
            return
        query = read_query(self.request.query, account.speakers, self.now)
        probe = encoder.probe(query.text)
        self._weigh_constraints(shelves, probe, encoder)
        shortlist = self.shortlist(shelves, query, probe, encoder)
        self._memories = self._choose(shelves, shortlist, encoder) if shortlist else []

    def _asks_in_stop_words(self) -> bool:
        query = read_query(self.request.query, frozenset(), self.now)
        return query.wants_profile or bool(query.periods and query.about_past)

    def _whole(self, records: Iterable[Record]) -> list[Result]:
        return [self._scorer.result(record, record.text, None, 0) for record in records]

    def _weigh_constraints(self, shelves: Shelves, probe: Probe, encoder: Encoder) -> None:
        if constraints := self._constraints:
            records, sketches = shelves.sketched(result.record.id for result in constraints)
            constraints = [result for result in constraints if result.record.id in records]
            vectors = vectors_of([sketches[r.record.id] for r in constraints], len(probe.dense))
            closeness = encoder.scale.closeness(vectors @ probe.dense).clip(0, 1).tolist()
            self._constraints = list(map(self._scorer.at_relevance, constraints, closeness))

    def shortlist(
        self, shelves: Shelves, query: Query, probe: Probe, encoder: Encoder
    ) -> Shortlist | None:
        if not (searches := self._filters.searches(query, self._limit)):
            return None
        found = shelves.search([(probe, search) for search in searches])
        hits = Hits(zip(searches, found, strict=True), encoder.scale)
        candidates = self._read(shelves, hits, query)
        if echoes := {position_of(c.record.id)[0] for c in candidates if self._is_echo(c.record)}:
            # The query's own turn matches perfectly, and would dwarf every other hit.
            found = [
                [hit for hit in each if position_of(hit.id)[0] not in echoes] for each in found
            ]
            hits = Hits(zip(searches, found, strict=True), encoder.scale)
            candidates = self._read(shelves, hits, query)
        buffered = {result.record.id for result in self._buffer}
        candidates = [
            candidate
            for candidate in candidates
            if not (record := candidate.record).cues & SMALL_TALK
            and record.id not in buffered
            and not (echoes and self._is_echo(record))
            and self._filters.admits(record)
        ]
        return measure(query, probe, hits, candidates, encoder.scale) if candidates else None

    def _read(self, shelves: Shelves, hits: Hits, query: Query) -> list[Candidate]:
        thorough = self.mode != "execution"
        places = hits.shortlist(
            max(THOROUGH_SHORTLIST if thorough else QUICK_SHORTLIST, 2 * self._limit),
            max(DISTILLED_SHORTLIST, self._limit),
            favour_user=not query.about_assistant,
        )
        ids = [
            (id, id_at(position, passage) if passage else id)
            for position, passage in places
            for id in [id_at(position)]
        ]
        records, sketches = shelves.sketched((id for pair in ids for id in pair), words=thorough)
        return [
            Candidate(record, sketches.get(passage, sketches[id]))
            for id, passage in ids
            if (record := records.get(id)) and not record.forgotten
        ]

    def _is_echo(self, record: Record) -> bool:
        """Whether this is the query's own turn, or the same question asked before."""
        if record.role != "user" or record.text.strip() != self.request.query.strip():
            return False
        return (
            bool(record.cues & Cue.ENDS_ASKING)
            or record.sources[0].session_id == self.request.session_id
            or abs((self.now - record.at).total_seconds()) < ECHO_S
        )

    def _choose(self, shelves: Shelves, shortlist: Shortlist, encoder: Encoder) -> list[Result]:
        scorer, query, relevances = self._scorer, shortlist.query, relevance(shortlist)
        least = LEAST_SHARE * relevances.max()
        results = [
            scorer.result(candidate.record, candidate.text, shortlist.vectors[place], share)
            for place in (-relevances).argsort()[: 2 * self._limit + 12].tolist()
            for candidate, share in [(shortlist.candidates[place], float(relevances[place]))]
            if share > least
        ]
        if scorer.scoring != "relevance":
            dated = query.about_past or (query.wants_time and not query.wants_amount)
            heirs = {} if dated else selection.updates(results, query.text)
            results = selection.with_heirs(
                results, heirs | self._whole_heirs(shelves, results, query), scorer
            )
        if not query.about_past:
            results = [
                result
                for result in results
                if result.record.kind == "turn" or not result.record.is_outdated(self.now)
            ]
        cosine = encoder.scale.cosine_at(self._policy.duplicate_similarity)
        return selection.choose(results, self._limit, cosine, scorer)

    def _whole_heirs(
        self, shelves: Shelves, results: Sequence[Result], query: Query
    ) -> dict[str, Result]:
        old = [result.record for result in results if result.record.superseded_by]
        heirs = find_heirs(shelves, old, query.text, self._filters.admits) if old else {}
        return dict(zip(heirs, self._whole(heirs.values()), strict=True))

    def reply(self) -> Recalled:
        memories, constraints = self._memories, self._constraints
        fitted = context.fit(
            constraints,
            memories or [],
            self._buffer if self.request.buffer_in_context else [],
            self.request.max_tokens or self.budget.tokens,
            self._policy.constraint_share,
            self.now,
        )
        return Recalled(
            memories=[views.scored(result, self.now) for result in fitted.memories],
            constraints=[views.scored(result, self.now) for result in fitted.constraints],
            constraints_omitted=len(constraints) - len(fitted.constraints),
            working=[views.scored(result, self.now) for result in self._buffer],
            context=fitted.text,
            tokens=fitted.tokens,
            mode=self.mode,
            partial=memories is None,
        )

    def used(self, reply: Recalled) -> list[str]:
        """The ids of the results that count as used."""
        reinforce = self.request.reinforce
        if not (self.request.now is None if reinforce is None else reinforce):
            return []
        core = reply.memories[: self.budget.core]
        return [m.id for m in core if m.why and m.why.relevance >= self._policy.use_relevance]
