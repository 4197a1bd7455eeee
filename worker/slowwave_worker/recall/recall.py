"""The read path: read the query, retrieve, rank, select, render."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from slowwave.blocks import without_blocks
from slowwave.fields import Mode
from slowwave.replies import Memory, Recalled
from slowwave.requests import Recall
from slowwave_worker import views
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.ids import digest
from slowwave_worker.domain.metadata import matches
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Budget, Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import Names
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.encoders.encoder import Encoder, QueryVectors
from slowwave_worker.errors import Unavailable
from slowwave_worker.recall import render, select, standing, support
from slowwave_worker.recall.chance import rated
from slowwave_worker.recall.classifiers import Classifiers
from slowwave_worker.recall.entities import encode_with_entities
from slowwave_worker.recall.excerpt import Rated, Support
from slowwave_worker.recall.filters import Filters
from slowwave_worker.recall.follow_up import Said
from slowwave_worker.recall.hits import Numbers
from slowwave_worker.recall.intent import BY_TIME
from slowwave_worker.recall.names_seen import NamesSeen
from slowwave_worker.recall.query import Query, QueryReader, Reading, is_greeting
from slowwave_worker.recall.rank import LISTED, merit, relevance
from slowwave_worker.recall.retrieve import Found, Retrieval
from slowwave_worker.recall.select import Result, Scorer
from slowwave_worker.recall.signals import Shortlist
from slowwave_worker.recall.successors import find_successors
from slowwave_worker.recall.support import Conversations
from slowwave_worker.recall.timeline import Timeline, gist, subject_of, with_subject
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.redis.index_queue import IndexQueue
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.search import Search, Survey
from slowwave_worker.storage.store import Store

LEAST_SHARE = 0.001  # of the best result's relevance
SPARE_RESULTS = 12  # for those that collapse or turn out to be outdated


class Essentials(NamedTuple):
    """What no reply may be without, however late it is."""

    entries: standing.Entries
    buffer: list[Result]


@dataclass(frozen=True)
class Recaller:
    store: Store
    sessions: Sessions
    encoder: Encoder
    classifiers: Classifiers
    uses: IndexQueue
    policy: Policy
    clock: Clock
    names_seen: NamesSeen = field(default_factory=NamesSeen)

    def warm_up(self) -> None:
        """Embed the examples now, and not in the first recall."""
        _ = self.encoder.scale, self.classifiers.statements, self.classifiers.queries

    def begin(self, owner: Owner, request: Recall) -> "Recollection":
        return Recollection(self, owner, request)

    def count_uses(self, tenant: str, session_id: str | None, used: Sequence[Memory]) -> None:
        now = self.clock()
        asker = digest(session_id, size=6) if session_id else str(now.date())
        with suppress(Unavailable):  # the reply has gone, and a use is only a nudge
            for user_id in {memory.user_id for memory in used}:
                ids = [memory.id for memory in used if memory.user_id == user_id]
                self.uses.add_uses(Owner(tenant, user_id).key, ids, asker, now.timestamp())


class Recollection:
    """One recall. `gather` fills it in; `reply` gives what is ready, once `essentials` are."""

    def __init__(self, recaller: Recaller, owner: Owner, request: Recall) -> None:
        self._recaller, self._encoder, self._policy = recaller, recaller.encoder, recaller.policy
        self.owner = owner
        self.request = request
        self.now = request.now or recaller.clock()
        self._scope = Scope.seen_from(
            owner, request.space, self.now,
            include=request.include, where=request.where, speaker=request.speaker,
        )  # fmt: skip
        self._repository: Repository | None = None
        self.mode: Mode = request.mode or "execution"  # until the query has been read
        self.essentials: Essentials | None = None
        self._embed = cache(self._encoder.query)
        self._reading: Reading | None = None  # None for small talk
        self._buffered: dict[str, Turn] | None = None
        self._found: Found | None = None
        self._filters = Filters(request, self._policy, self.now)
        self._scorer = Scorer(self._policy, request.scoring or self._policy.scoring, self.now)
        self._memories: list[Result] | None = None
        self._support = Support()

    @property
    def budget(self) -> Budget:
        return self._policy.modes[self.mode]

    @property
    def _stored(self) -> Repository:
        """Opened on first use, which is off the event loop: in a space, that takes a read."""
        self._repository = self._repository or self._recaller.store.reading(self._scope)
        return self._repository

    @property
    def _limit(self) -> int:
        return self.request.limit or self.budget.core + self.budget.extended

    def read_essentials(self) -> None:
        self._survey()

    def gather(self) -> None:
        self.open()
        if not self._reading or (query := self._reading.query).asks_for_nothing:
            self._memories = []
        elif query.intent in BY_TIME:
            self._memories = self._by_time(query)
        elif shortlist := self.shortlist():
            merits = merit(shortlist)
            relevances = relevance(shortlist, merits)
            self._memories = self._select(shortlist, relevances)
            if self._memories and not query.wants_profile:
                wants_all = self._filters.wants_all_evidence
                turns = rated(shortlist, merits, relevances) if wants_all else []
                self._support = self._support_for(self._memories, turns, shortlist)
        else:
            self._memories = []

    def open(self) -> None:
        """Read the query and the essentials. Most often the same round trip does the search."""
        if is_greeting(self.request.query):
            return self.read_essentials()
        guess = self._recaller.names_seen.guess(self._scope)
        query, vectors = self._read_query(guess)
        searches = self._searches(query) if query.is_ordinary else []
        survey = self._survey([(vectors, search) for search in searches])
        if survey.names != guess:
            self._recaller.names_seen.correct(self._scope, survey.names)
            reread = self._read_query(survey.names)
            if (reread.query, reread.vectors.text) != (query, vectors.text):
                return None
        if searches:
            self._found = list(zip(searches, survey.matches, strict=True))
        return None

    def _survey(self, searches: Sequence[tuple[QueryVectors, Search]] = ()) -> Survey:
        classifier = self._recaller.classifiers.statements
        survey = self._stored.survey(standing.directions(classifier), standing.CANDIDATES, searches)
        entries = standing.choose(survey.standing, classifier, self.owner.key, self.now)
        self.essentials = Essentials(entries, self._whole(self._buffer.values()))
        return survey

    def _read_query(self, names: Names) -> Reading:
        """Reading it settles the mode."""

        def encode(text: str) -> QueryVectors:
            scale = self._encoder.scale
            return encode_with_entities(text, names, self._stored, self._embed, scale, self.now)

        reader, request = QueryReader(encode, self._recaller.classifiers.queries), self.request
        reading = reader.read(
            request.query, self._history, names.speakers, self.now, request.speaker
        )
        self._reading, self.mode = reading, request.mode or reading.query.intent.mode
        return reading

    def _searches(self, query: Query) -> list[Search]:
        return self._filters.searches(query, self._limit)

    def shortlist(self) -> Shortlist | None:
        """Once it has been opened."""
        if not self._reading or not (searches := self._searches(self._reading.query)):
            return None
        query, vectors = self._reading
        stored = self._stored.personal() if query.wants_profile else self._stored
        found = self._found or [
            *zip(searches, stored.search([(vectors, search) for search in searches]), strict=True)
        ]
        thorough = self.mode != "execution"
        retrieval = Retrieval(stored, self._filters, self._encoder.scale, self._limit, thorough)
        return retrieval.shortlist(query, vectors, found, leaving_out=self._buffer)

    def _support_for(
        self, memories: list[Result], turns: Sequence[Rated], shortlist: Shortlist
    ) -> Support:
        def shows(turn: Turn) -> bool:
            return turn.id not in buffer and self._filters.shows(turn, shortlist.query)

        buffer, chats = self._buffer, Conversations(shortlist.at_hand, self._stored.get, shows)
        return support.gather(memories, turns, shortlist.query.terms, chats)

    @property
    def _buffer(self) -> dict[str, Turn]:
        """The session's latest turns, by id."""
        if self._buffered is None:
            session_id, sessions = self.request.session_id, self._recaller.sessions
            turns = sessions.buffer(self._scope, session_id) if session_id else []
            self._buffered = {turn.id: turn for turn in turns}
        return self._buffered

    @property
    def _history(self) -> list[Said]:
        if self.request.history is None:
            return [Said(turn.role, turn.text) for turn in self._buffer.values()]
        latest = self.request.history[-self._policy.buffer_turns :]
        return [Said(message.role, without_blocks(message.text)) for message in latest]

    def _by_time(self, query: Query) -> list[Result]:
        """For a query about time or order, which no search can answer."""
        in_prompt = {self.request.query, *(turn.text for turn in self._history)}
        timeline = Timeline(self._stored, self._filters, in_prompt)
        answer = timeline.answer(query.intent, query.periods)
        found = [record for record in answer if record.id not in self._buffer]
        if subject_of(query.text) and (shortlist := self.shortlist()):
            found = with_subject(found, shortlist)
        return [
            self._scorer.result(record, gist(record), None, LISTED)
            for record in found[: self._limit]
        ]

    def _whole(self, records: Iterable[Record]) -> list[Result]:
        return [self._scorer.result(record, record.text, None, 0) for record in records]

    def _weighed(self, constraint: Record, vector: Floats) -> Result:
        closeness = 0.0
        if self._reading:
            cosine = vector @ self._reading.vectors.dense
            closeness = float(self._encoder.scale.closeness(cosine).clip(0, 1))
        return self._scorer.result(constraint, constraint.text, None, closeness)

    def _select(self, shortlist: Shortlist, relevances: Numbers) -> list[Result]:
        scorer, query = self._scorer, shortlist.query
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
        found = find_successors(self._stored, old, query.text, self._filters.admits)
        return dict(zip(found, self._whole(found.values()), strict=True))

    def reply(self) -> Recalled:
        assert self.essentials, "a reply without the constraints would say that there are none"
        memories, (entries, buffer) = self._memories, self.essentials
        buffer = [turn for turn in buffer if matches(turn.record.metadata, self._scope.where)]
        always = standing.write(entries, self._policy, self.request.max_tokens, self.owner.user_id)
        constraints = [
            self._weighed(c, entries.vectors[c.id])
            for c in entries.constraints
            if c.id in always.ids
        ]
        fitted = render.fit(
            memories or [],
            buffer if self.request.buffer_in_context else [],
            always.ids,
            (self.request.max_tokens or self.budget.tokens) - always.tokens,
            self.now,
            self._support,
            self.owner.user_id,
        )
        return Recalled(
            memories=[*map(self._view, fitted.memories)],
            supporting=[self._plain_view(turn, text) for turn, text in fitted.supporting],
            constraints=[*map(self._view, constraints)],
            constraints_omitted=len(entries.constraints) - len(constraints),
            working=[*map(self._view, buffer)],
            standing=always.text,
            recalled=fitted.text,
            context=always.followed_by(fitted.text),
            tokens=always.tokens + fitted.tokens,
            standing_tokens=always.tokens,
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

    def _plain_view(self, turn: Turn, text: str) -> Memory:
        turn_now = lifecycle.advance(turn, self._policy, self.now)
        memory = views.memory(turn_now, self._policy, self.now)
        memory.text = text
        return memory

    def used(self, reply: Recalled) -> list[Memory]:
        """The results that count as used."""
        reinforce = self.request.reinforce
        if not (self.request.now is None if reinforce is None else reinforce):
            return []
        core = reply.memories[: self.budget.core]
        return [m for m in core if m.why and m.why.relevance >= self._policy.use_relevance]
