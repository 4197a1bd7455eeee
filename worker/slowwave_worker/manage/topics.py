"""Finds all that is stored on a topic, so that a user can be asked "forget these?".

A recall wants the few best, and what holds now. This wants every one, outdated or faded too, and
nothing else: each is judged by itself or by what it follows, and not against the others.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slowwave import limits
from slowwave.replies import Memory
from slowwave.requests import Forget
from slowwave_worker import views
from slowwave_worker.domain.clock import Clock
from slowwave_worker.domain.ids import id_at, neighbour
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.supersession import without_turns
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import Names
from slowwave_worker.encoders.embedders import Floats, unit
from slowwave_worker.encoders.encoder import Encoder, QueryVectors
from slowwave_worker.language.cues import Cue
from slowwave_worker.language.text import terms
from slowwave_worker.manage.flush import Flusher
from slowwave_worker.recall.entities import encode_with_entities
from slowwave_worker.recall.filters import METHODS
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.search import LIVE, Search
from slowwave_worker.storage.store import Store

# The closeness that a memory needs with none of the topic's words. With all of them it needs none.
CLOSE_ENOUGH = 0.5
FIT_TO_GO_ON = 0.5  # a share of that, for a turn that follows one on the topic
FIT_TO_LEAD_IN = 0.3  # and for a user's turn whose reply is on it
# "Please forget what I said about", which is in no memory on the topic.
REQUEST = re.compile(
    r"^(?:(?:please|can|could|would|you|I|want|to|just)\W+){0,5}(?:forget|delete|erase|remove)\b"
    r"(?:.{0,40}?\b(?:about|regarding)\b)?(?=.*\w)",
    re.IGNORECASE,
)
DETERMINER = re.compile(r"^(?:my|our|the) ", re.IGNORECASE)
ABOUT_ONESELF = ("about me", "my life", "I", "my", "me and my things")


@dataclass(frozen=True)
class TopicFinder:
    store: Store
    flusher: Flusher
    encoder: Encoder
    policy: Policy
    clock: Clock

    def find(self, tenant: str, request: Forget) -> list[Memory]:
        """The surest first."""
        self.flusher.wait_until_indexed(tenant, request.user_id)
        owner, now = Owner(tenant, request.user_id), self.clock()
        stored = self.store.reading(Scope.exactly(owner.key, request.space))
        topic = REQUEST.sub("", request.query or "").strip()
        records, fit = self._candidates(stored, stored.names(), topic)
        sure = [records[id] for id in sorted(fit, key=lambda id: -fit[id]) if fit[id] >= 1]
        following = _going_on_from(stored, only(Turn, sure), fit)
        answered = _answered_by(stored, only(Turn, sure), fit)
        found = _with_what_goes_too(stored, [*sure, *following, *answered])
        return [views.memory(record, self.policy, now) for record in found[: limits.PAGE]]

    def _candidates(
        self, stored: Repository, names: Names, topic: str
    ) -> tuple[dict[str, Record], dict[str, float]]:
        """By id: the records that were hit, and how well each fits, where 1 is well enough."""
        embed, scale = self.encoder.query, self.encoder.scale
        keywords = encode_with_entities(topic, names, stored, embed, scale, self.clock()).text
        vectors = QueryVectors(keywords, self._meaning_of(keywords))
        searches = [(vectors, Search(LIVE, by, limits.PAGE)) for by in METHODS]
        by_meaning, by_keywords = stored.search(searches)
        # Worst first, so that a long turn is left with its best passage's.
        cosines = {id_at(at): cosine for (at, _), cosine in [*zip(*by_meaning, strict=True)][::-1]}
        records = stored.get([*cosines, *(id_at(at) for at, _ in by_keywords.addresses)])
        asked = terms(topic)
        each = np.array([cosines.get(id, 0) for id in records], np.float32)
        closeness = scale.closeness(each).clip(0)
        shares = [len(asked & terms(r.text)) / max(len(asked), 1) for r in records.values()]
        fit = closeness / CLOSE_ENOUGH + np.square(shares)
        return records, dict(zip(records, fit.tolist(), strict=True))

    def _meaning_of(self, topic: str) -> Floats:
        """Less its sense of "about me", which makes "my divorce" close to "I drive a Honda"."""
        [vector] = self.encoder.as_queries([DETERMINER.sub("", topic)])
        return unit(vector - (vector @ self._oneself) * self._oneself)

    @cached_property
    def _oneself(self) -> Floats:
        return unit(self.encoder.as_queries(ABOUT_ONESELF).sum(axis=0))


def _going_on_from(
    stored: Repository, turns: list[Turn], fit: Mapping[str, float]
) -> Iterator[Turn]:
    """The turns after these, for as long as each chat stays on the topic without naming it."""
    seen = {turn.id for turn in turns}
    while turns:
        last = {neighbour(turn.id, 1): turn for turn in turns}
        after = only(Turn, stored.get(last.keys() - seen).values())
        turns = [t for t in after if _goes_on(t, last[t.id], fit.get(t.id, 0))]
        seen.update(turn.id for turn in after)
        yield from turns


def _goes_on(turn: Turn, previous: Turn, fit: float) -> bool:
    """The reply to a user does. Their answer to "How are you coping?" need hardly fit."""
    if turn.role != "user":
        return previous.role == "user" or fit >= FIT_TO_GO_ON
    is_an_answer = previous.cues & Cue.ENDS_ASKING and not turn.cues & Cue.ENDS_ASKING
    return fit > 0 if is_an_answer else fit >= FIT_TO_GO_ON


def _answered_by(stored: Repository, turns: list[Turn], fit: Mapping[str, float]) -> list[Turn]:
    """A reply often names the topic that its question only alluded to."""
    before = stored.get(neighbour(turn.id, -1) for turn in turns if turn.role != "user")
    asking = (turn for turn in only(Turn, before.values()) if turn.role == "user")
    return [turn for turn in asking if fit.get(turn.id, 0) >= FIT_TO_LEAD_IN]


def _with_what_goes_too(stored: Repository, found: list[Record]) -> list[Record]:
    """Adds the turns that say only what a statement does, and the statements that would be left
    without a turn: nothing should go unannounced."""
    sources = (source for statement in only(Statement, found) for source in statement.sources)
    records = {record.id: record for record in found}
    records |= stored.get(source.turn_id for source in sources if source.whole)
    for statement in only(Statement, stored.distilled_from(only(Turn, records.values()))):
        if not without_turns([statement], records):
            records.setdefault(statement.id, statement)
    return list(records.values())
