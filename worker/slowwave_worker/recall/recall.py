"""The read path: read the query, retrieve, rank, select, render."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from slowwave.replies import Memory, Recalled
from slowwave.requests import Recall
from slowwave_worker import views
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.ids import digest
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.encoders.encoder import Encoder, QueryVectors
from slowwave_worker.errors import Unavailable
from slowwave_worker.language.text import is_small_talk
from slowwave_worker.recall import render, select, standing
from slowwave_worker.recall.entities import encode_with_entities
from slowwave_worker.recall.filters import Filters
from slowwave_worker.recall.query import Query, mode_for, read_query
from slowwave_worker.recall.rank import relevance
from slowwave_worker.recall.retrieve import Retrieval
from slowwave_worker.recall.select import Result, Scorer
from slowwave_worker.recall.signals import Shortlist
from slowwave_worker.recall.successors import find_successors
from slowwave_worker.storage.redis.index_queue import IndexQueue
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.search import vectors_of
from slowwave_worker.storage.store import Store

LEAST_SHARE = 0.001  # of the best result's relevance
SPARE_RESULTS = 12  # for those that collapse or turn out to be outdated


class Essentials(NamedTuple):
    """What no reply may be without, however late it is."""

    constraints: list[Result]
    buffer: list[Result]


@dataclass(frozen=True)
class Recaller:
    store: Store
    sessions: Sessions
    encoder: Encoder
    uses: IndexQueue
    policy: Policy
    clock: Clock

    def begin(self, owner: Owner, request: Recall) -> "Recollection":
        return Recollection(self, owner, request)

    def count_uses(self, owner: Owner, session_id: str | None, ids: Sequence[str]) -> None:
        now = self.clock()
        asker = digest(session_id, size=6) if session_id else str(now.date())
        with suppress(Unavailable):  # the reply has gone, and a use is only a nudge
            self.uses.add_uses(owner.key, ids, asker, now.timestamp())


class Recollection:
    """One recall. `gather` fills it in; `reply` gives what is ready, once `essentials` are."""

    def __init__(self, recaller: Recaller, owner: Owner, request: Recall) -> None:
        self._recaller, self._encoder, self._policy = recaller, recaller.encoder, recaller.policy
        self.owner = owner
        self.request = request
        self.now = request.now or recaller.clock()
        self.mode = request.mode or mode_for(request.query)
        self.budget = self._policy.modes[self.mode]
        self.essentials: Essentials | None = None
        self._limit = request.limit or self.budget.core + self.budget.extended
        self._filters = Filters(request, self._policy, self.now)
        self._scorer = Scorer(self._policy, request.scoring or self._policy.scoring, self.now)
        self._memories: list[Result] | None = None

    def read_essentials(self) -> Essentials:
        session_id, sessions = self.request.session_id, self._recaller.sessions
        buffer = sessions.buffer(self.owner, session_id) if session_id else []
        constraints = self._recaller.store.of(self.owner.key).constraints()
        current = (c for c in constraints if not c.is_outdated(self.now))
        self.essentials = Essentials(self._whole(current), self._whole(buffer))
        return self.essentials

    def gather(self) -> None:
        shortlist = self.shortlist()
        self._memories = self._select(shortlist) if shortlist else []

    def shortlist(self) -> Shortlist | None:
        essentials, stored = self.read_essentials(), self._recaller.store.of(self.owner.key)
        summary = stored.summary()
        if summary is None or self._asks_for_nothing():
            return None
        query = read_query(self.request.query, summary.speakers, self.now)
        vectors = encode_with_entities(query.text, summary, stored, self._encoder, self.now)
        self.essentials = essentials._replace(constraints=self._weighed(essentials, vectors))
        thorough = self.mode != "execution"
        retrieval = Retrieval(stored, self._filters, self._encoder.scale, self._limit, thorough)
        return retrieval.shortlist(query, vectors, {turn.record.id for turn in essentials.buffer})

    def _asks_for_nothing(self) -> bool:
        if not is_small_talk(self.request.query):
            return False
        query = read_query(self.request.query, frozenset(), self.now)  # it may ask in stop words
        return not (query.wants_profile or (query.periods and query.about_past))

    def _whole(self, records: Iterable[Record]) -> list[Result]:
        return [self._scorer.result(record, record.text, None, 0) for record in records]

    def _weighed(self, essentials: Essentials, asked: QueryVectors) -> list[Result]:
        """The constraints, each with its relevance."""
        if not essentials.constraints:
            return []
        ids = [result.record.id for result in essentials.constraints]
        records, passages = self._recaller.store.of(self.owner.key).get_with_passages(ids)
        constraints = [result for result in essentials.constraints if result.record.id in records]
        vectors = vectors_of([passages[c.record.id] for c in constraints], len(asked.dense))
        closeness = self._encoder.scale.closeness(vectors @ asked.dense).clip(0, 1).tolist()
        return list(map(self._scorer.at_relevance, constraints, closeness))

    def _select(self, shortlist: Shortlist) -> list[Result]:
        scorer, query, relevances = self._scorer, shortlist.query, relevance(shortlist)
        results, least = [], LEAST_SHARE * relevances.max()
        for place in (-relevances).argsort()[: 2 * self._limit + SPARE_RESULTS].tolist():
            if (share := float(relevances[place])) > least:
                found, vector = shortlist.candidates[place], shortlist.vectors[place]
                results.append(scorer.result(found.record, found.text, vector, share))
        if scorer.scoring != "relevance":
            dated = query.about_past or (query.wants_time and not query.wants_amount)
            updates = {} if dated else select.updates(results, query.text)
            successors = updates | self._successors(results, query)
            results = select.with_successors(results, successors, scorer)
        if not query.about_past:
            results = [
                result
                for result in results
                if result.record.kind == "turn" or not result.record.is_outdated(self.now)
            ]
        cosine = self._encoder.scale.cosine_at(self._policy.duplicate_similarity)
        return select.choose(results, self._limit, cosine, scorer)

    def _successors(self, results: Sequence[Result], query: Query) -> dict[str, Result]:
        if not (old := [result.record for result in results if result.record.superseded_by]):
            return {}
        stored = self._recaller.store.of(self.owner.key)
        found = find_successors(stored, old, query.text, self._filters.admits)
        return dict(zip(found, self._whole(found.values()), strict=True))

    def reply(self) -> Recalled:
        assert self.essentials, "a reply without the constraints would say that there are none"
        memories, (constraints, buffer) = self._memories, self.essentials
        always = standing.write(
            (result.record for result in constraints), self._policy, self.request.max_tokens
        )
        by_id = {result.record.id: result for result in constraints}
        fitted = render.fit(
            memories or [],
            buffer if self.request.buffer_in_context else [],
            always.ids,
            (self.request.max_tokens or self.budget.tokens) - always.tokens,
            self.now,
        )
        return Recalled(
            memories=[*map(self._view, fitted.memories)],
            constraints=[self._view(by_id[id]) for id in always.ids],
            constraints_omitted=len(constraints) - len(always.ids),
            working=[*map(self._view, buffer)],
            standing=always.text,
            recalled=fitted.text,
            context=always.followed_by(fitted.text),
            tokens=always.tokens + fitted.tokens,
            mode=self.mode,
            partial=memories is None,
        )

    def _view(self, result: Result) -> Memory:
        why = {
            "relevance": result.relevance,
            "importance": result.record.importance,
            "strength": result.strength,
            "recency": result.recency,
            "tier_weight": result.tier_weight,
        }
        fields = views.fields(result.record, result.strength, self.now)
        return Memory.model_validate(
            fields | {"text": result.text, "score": result.score, "why": why}
        )

    def used(self, reply: Recalled) -> list[str]:
        """The ids of the results that count as used."""
        reinforce = self.request.reinforce
        if not (self.request.now is None if reinforce is None else reinforce):
            return []
        core = reply.memories[: self.budget.core]
        return [m.id for m in core if m.why and m.why.relevance >= self._policy.use_relevance]
