"""The read path: read the query, retrieve, rank, select, render."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from slowwave.blocks import without_blocks
from slowwave.fields import Mode
from slowwave.requests import Recall
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.ids import digest
from slowwave_worker.domain.metadata import matches
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Budget, Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import Names
from slowwave_worker.encoders.encoder import Encoder, QueryVectors
from slowwave_worker.errors import Unavailable
from slowwave_worker.recall import select, standing, support
from slowwave_worker.recall.chance import rated
from slowwave_worker.recall.classifiers import Classifiers
from slowwave_worker.recall.entities import encode_with_entities
from slowwave_worker.recall.excerpt import Support
from slowwave_worker.recall.filters import Filters
from slowwave_worker.recall.follow_up import Said
from slowwave_worker.recall.hits import Numbers
from slowwave_worker.recall.intent import BY_TIME, Intent
from slowwave_worker.recall.names_seen import NamesSeen
from slowwave_worker.recall.query import Query, QueryReader, Reading, is_greeting
from slowwave_worker.recall.rank import LISTED, merit, relevance
from slowwave_worker.recall.reply import Essentials, ReplyWriter, WrittenReply
from slowwave_worker.recall.retrieve import Found, Retrieval
from slowwave_worker.recall.select import Result, Scorer
from slowwave_worker.recall.signals import AtHand, Shortlist
from slowwave_worker.recall.successors import find_successors
from slowwave_worker.recall.support import Conversations
from slowwave_worker.recall.timeline import (
    Timeline,
    endings,
    gist,
    overflow,
    subject_of,
    with_subject,
)
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.redis.index_queue import IndexQueue
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.search import Search, Survey
from slowwave_worker.storage.store import Store

LEAST_SHARE = 0.001  # of the best result's relevance
SPARE_RESULTS = 12  # for those that collapse or turn out to be outdated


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

    def begin(self, owner: Owner, request: Recall) -> Recollection:
        return Recollection(self, owner, request)

    def count_uses(self, used: Sequence[Record], asker: str) -> None:
        with suppress(Unavailable):  # the reply has gone, and a use is only a nudge
            for owner in {record.owner for record in used}:
                ids = [record.id for record in used if record.owner == owner]
                self.uses.add_uses(owner.key, ids, asker, self.clock().timestamp())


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
        self._found: Found = ()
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
            self._gather_by_time(query)
        elif shortlist := self.shortlist():
            self._gather_by_search(shortlist)
        else:
            self._memories = []

    def _gather_by_search(self, shortlist: Shortlist) -> None:
        query, merits = shortlist.query, merit(shortlist)
        relevances = relevance(shortlist, merits)
        self._memories = memories = self._select(shortlist, relevances)
        if memories and not query.wants_profile:
            turns = rated(shortlist, merits, relevances) if self._filters.wants_all_evidence else []
            chats = self._conversations(query, shortlist.at_hand)
            self._support = support.gather(memories, turns, query.terms, chats)

    def _gather_by_time(self, query: Query) -> None:
        """For a query about time or order, which no search can answer."""
        in_prompt = {self.request.query, *(turn.text for turn in self._history)}
        timeline = Timeline(self._stored, self._filters, in_prompt)
        answer = timeline.answer(query.intent, query.periods)
        found = [record for record in answer if record.id not in self._buffer]
        if subject_of(query.text) and (shortlist := self.shortlist()):
            found = with_subject(found, shortlist)
        chosen = found[: self._limit]
        self._memories = [self._scorer.result(each, gist(each), None, LISTED) for each in chosen]
        further = endings(chosen) if query.intent is Intent.LATEST else []
        if self._filters.wants_all_evidence:
            further += overflow(found, self._limit)
        needed = support.needed_by(self._memories, self._conversations(query, {}))
        self._support = Support(needed, further)

    def open(self) -> None:
        """Read the query and the essentials. Most often the same round trip does the search."""
        if is_greeting(self.request.query):
            self.read_essentials()
            return
        guess = self._recaller.names_seen.guess(self._scope)
        query, vectors = self._read_query(guess)
        searches = self._searches(query) if query.is_ordinary else []
        survey = self._survey([(vectors, search) for search in searches])
        if survey.names != guess:
            self._recaller.names_seen.correct(self._scope, survey.names)
            reread = self._read_query(survey.names)
            if (reread.query, reread.vectors.text) != (query, vectors.text):
                return  # that search was for another reading, so `shortlist` makes its own
        self._found = list(zip(searches, survey.matches, strict=True))

    def _survey(self, searches: Sequence[tuple[QueryVectors, Search]] = ()) -> Survey:
        classifier = self._recaller.classifiers.statements
        survey = self._stored.survey(standing.directions(classifier), standing.CANDIDATES, searches)
        entries = standing.choose(survey.standing, classifier, self.owner.key, self.now)
        buffer = (t for t in self._buffer.values() if matches(t.metadata, self._scope.where))
        self.essentials = Essentials(entries, self._whole(buffer))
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

    def _conversations(self, query: Query, at_hand: AtHand) -> Conversations:
        def shows(turn: Turn) -> bool:
            return turn.id not in self._buffer and self._filters.shows(turn, query)

        return Conversations(at_hand, self._stored.get, shows)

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

    def _whole(self, records: Iterable[Record]) -> list[Result]:
        return [self._scorer.result(record, record.text, None, 0) for record in records]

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

    def reply(self) -> WrittenReply:
        assert self.essentials, "a reply without the constraints would say that there are none"
        vector = self._reading.vectors.dense if self._reading else None
        writer = ReplyWriter(
            self.request, self.owner.user_id, self.mode, self._scorer, self._encoder, vector
        )
        return writer.write(self.essentials, self._memories, self._support)

    @property
    def asker(self) -> str:
        """A record's uses are counted once for each."""
        session_id = self.request.session_id
        return digest(session_id, size=6) if session_id else str(self._recaller.clock().date())

    def used(self, memories: Sequence[Result]) -> list[Record]:
        """Those of a reply's memories for which it counts as a further use."""
        reinforce, asker = self.request.reinforce, self.asker
        if not (self.request.now is None if reinforce is None else reinforce):
            return []
        return [
            result.record
            for result in memories[: self.budget.core]
            if result.relevance >= self._policy.use_relevance and asker not in result.record.askers
        ]
