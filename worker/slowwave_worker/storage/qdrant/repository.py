"""One scope's records in Qdrant. Every read and write of a record goes through here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from collections.abc import Collection as Items
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, groupby, islice
from typing import Any

from qdrant_client import models

from slowwave.fields import State, Tier
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import id_at
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record, Stored, Tombstone, only
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.statement import PROFILE_KINDS, STATEMENT_KINDS, Statement
from slowwave_worker.domain.supersession import shadows
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import Names, UserSummary
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.encoders.encoder import Passage, QueryVectors
from slowwave_worker.storage.qdrant import labels, points, queries
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.filters import all_of, between, having_ids, unless_overtaken
from slowwave_worker.storage.qdrant.labels import Label
from slowwave_worker.storage.qdrant.points import Payload
from slowwave_worker.storage.qdrant.scoping import Scoping
from slowwave_worker.storage.search import (
    DISTILLED,
    EVERY,
    LIVE,
    TURNS,
    WITH_TOMBSTONES,
    Matches,
    Partition,
    Search,
    StoredPassage,
    Survey,
)

IS_A_RECORDS_OWN_POINT = between("order", -1e18)  # further passages have no order
MANY_STATEMENTS = 100


@dataclass
class Changes:
    """Applied in this order, so that a crash part-way leaves too much rather than too little."""

    summary: UserSummary | None = None
    written: list[tuple[Record, Sequence[Passage]]] = field(default_factory=list)
    updated: list[Record] = field(default_factory=list)  # their text is as it was
    deleted: list[str] = field(default_factory=list)
    tombstones: list[Tombstone] = field(default_factory=list)


def _as_summaries(found: Iterable[Any]) -> list[UserSummary]:
    return [points.decode_summary(point.payload["summary"]) for point in found]


class Repository:
    """`_mine` and `_payloads` are the only ways to a record, and both apply the scope."""

    def __init__(
        self,
        collection: Collection,
        policy: Policy,
        scope: Scope,
        hidden_ids: frozenset[str] = frozenset(),
    ) -> None:
        self._collection = collection.of(scope.owner_keys)
        self._policy = policy
        self._scoping = Scoping(scope, hidden_ids)
        self._mine, self._labelled = self._scoping.condition, self._scoping.labelled
        self._decode = self._scoping.decode
        self.scope = scope
        self.owner_key = scope.owner_key

    def _with(self, scope: Scope) -> Repository:
        if scope == self.scope:
            return self
        return Repository(self._collection, self._policy, scope, self._scoping.hidden_ids)

    def within(self, space: str | None) -> Repository:
        return self._with(self.scope.within(space))

    def own(self) -> Repository:
        return self._with(self.scope.own())

    def personal(self) -> Repository:
        return self._with(self.scope.personal())

    def without_shadowed(self, moment: datetime) -> Repository:
        """Less the statements that the space's own hide, and the turns that say no more."""
        own, general = self._rivals_across_the_edge()
        hidden = [each for each in general if any(shadows(s, each, moment) for s in own)]
        turn_ids = (source.turn_id for each in hidden for source in each.sources if source.whole)
        ids = frozenset([*(statement.id for statement in hidden), *turn_ids])
        return Repository(self._collection, self._policy, self.scope, ids)

    def _rivals_across_the_edge(self) -> tuple[list[Statement], list[Statement]]:
        """The space's statements and the general ones that may clash, from the smaller side."""
        general, may_shadow = self.within(None), self._labelled([labels.MAY_SHADOW])
        found = self._scroll(self._mine(DISTILLED), may_shadow)
        own = list(islice(found, MANY_STATEMENTS))
        if len(own) == MANY_STATEMENTS and general.count(DISTILLED) < self.count(DISTILLED) / 2:
            statements = general.statements()
            wanted = {label for statement in statements for label in labels.shadowing(statement)}
            return [s for s in self._find(wanted, DISTILLED) if s.space], statements
        own += found
        replaced = general.get(id for statement in own for id in statement.replaces).values()
        return own, [*general.bearing_on(own), *only(Statement, replaced)]

    def _payloads(self, ids: Iterable[str], *fields: str) -> dict[str, Payload]:
        found = self._collection.retrieve(list(set(ids)), [*self._scoping.fields, *fields])
        payloads = ((str(point.id), point.payload) for point in found)
        return {id: held for id, held in payloads if self._scoping.admits(id, held)}

    def _scroll(self, *conditions: Any) -> Iterator[Any]:
        payloads = (p.payload for p in self._collection.scroll(all_of(*conditions), ["record"]))
        return (self._decode(held["record"]) for held in payloads if "record" in held)

    def _find(self, wanted: Items[Label], partitions: tuple[Partition, ...]) -> list[Any]:
        return list(self._scroll(self._mine(partitions), self._labelled(wanted))) if wanted else []

    # By id

    def _summaries(self) -> list[UserSummary]:
        return _as_summaries(*self._collection.query([queries.summaries(self.scope.owner_keys)]))

    def summary(self) -> UserSummary | None:
        """The owner's, as it is stored: one for all of their spaces. It holds no text."""
        return next(iter(self.own()._summaries()), None)

    def names(self) -> Names:
        return Names.seen_in(self.scope, self._summaries())

    def get_stored(self, ids: Iterable[str]) -> dict[str, Stored]:
        found = self._payloads(ids, "record").items()
        return {id: self._decode(held["record"]) for id, held in found if "record" in held}

    def get(self, ids: Iterable[str]) -> dict[str, Record]:
        """Those that exist and are not forgotten."""
        return {id: r for id, r in self.get_stored(ids).items() if not isinstance(r, Tombstone)}

    def get_with_passages(
        self, ids: Iterable[str], *, words: bool = False
    ) -> tuple[dict[str, Record], dict[str, StoredPassage]]:
        """The records, and the passages, that have these ids."""
        found = self._payloads(ids, "record", "span", "int8", *["words"] * words).items()
        stored = (self._decode(held["record"]) for _, held in found if "record" in held)
        records = {record.id: record for record in stored if not isinstance(record, Tombstone)}
        return records, {id: points.stored_passage(held) for id, held in found}

    # By what they came from

    def in_session(self, session_id: str) -> list[Stored]:
        return self._find([labels.in_session(session_id)], WITH_TOMBSTONES)

    def in_sessions(self, ids: Iterable[str], partitions: tuple[Partition, ...]) -> list[Record]:
        return self._find([*map(labels.in_session, ids)], partitions)

    def count_turns_in(self, session_ids: Iterable[str]) -> int:
        in_sessions = self._labelled(map(labels.in_session, session_ids))
        return self._collection.count(all_of(self._mine(TURNS), in_sessions))

    def sessions_outside(self, space: str | None, ids: Iterable[str]) -> set[str]:
        """Those of these sessions that lie in any other space."""
        chosen = models.Filter(
            must=[self._mine(TURNS), self._labelled(map(labels.in_session, ids))],
            must_not=[self._labelled([labels.in_space(space)])],
        )
        return {turn.session_id for turn in self._scroll(chosen)}

    def from_message(self, session_id: str, message_id: str) -> list[Stored]:
        return self._find([labels.from_message(session_id, message_id)], WITH_TOMBSTONES)

    def turns_like(
        self, messages: Iterable[tuple[str, str]], fingerprints: Iterable[tuple[str, int]] = ()
    ) -> list[Turn | Tombstone]:
        """Turns, forgotten or not, with any of these message ids or fingerprints, by session."""
        wanted = {labels.from_message(*pair) for pair in messages}
        wanted.update(labels.with_fingerprint(*pair) for pair in fingerprints)
        found = self._find(wanted, (*TURNS, "tombstones"))
        return [record for record in found if record.kind == "turn"]

    def distilled_from(self, turns: Iterable[Turn]) -> list[Statement | Episode | Tombstone]:
        """With the tombstones of episodes."""
        wanted = [labels.from_message(turn.session_id, turn.message_id) for turn in turns]
        found = self._find(wanted, ("distilled", "tombstones"))
        return [record for record in found if record.kind != "turn"]

    # By what they say

    def survey(
        self,
        directions: Iterable[tuple[str, Floats]],
        each: int,
        searches: Sequence[tuple[QueryVectors, Search]] = (),
    ) -> Survey:
        """In one round trip: the names, what may go into `standing`, and the searches' matches."""
        always = queries.always_standing(self._scoping)
        maybe = [*queries.maybe_standing(self.personal()._scoping, directions, each)]
        summaries, standing, *rest = self._collection.query(
            [
                queries.summaries(self.scope.owner_keys),
                always,
                *maybe,
                *queries.searching(self._scoping, searches),
            ]
        )
        if len(standing) == always.limit:
            standing = [*self._collection.scroll(always.filter, always.with_payload)]
        payloads = {str(point.id): point.payload for point in chain(standing, *rest[: len(maybe)])}
        found = ((self._decode(p["record"]), points.stored_passage(p)) for p in payloads.values())
        return Survey(
            Names.seen_in(self.scope, _as_summaries(summaries)),
            [(r, passage) for r, passage in found if not self.scope.is_another_speakers(r)],
            [*map(queries.matches, rest[len(maybe) :])],
        )

    def profile(self) -> list[Statement]:
        """Every entry that it has ever had."""
        return self._find([*map(labels.of_kind, PROFILE_KINDS)], DISTILLED)

    def statements(self) -> list[Statement]:
        return self._find([*map(labels.of_kind, STATEMENT_KINDS)], DISTILLED)

    def bearing_on(self, statements: Iterable[Statement]) -> list[Statement]:
        """Whatever could repeat one of the statements, supersede it or give way to it."""
        return self._find({label for s in statements for label in labels.bearing_on(s)}, DISTILLED)

    def linked_to(self, ids: Iterable[str]) -> list[Record]:
        """What these records supersede or cite."""
        return self._find([*map(labels.linked_to, ids)], DISTILLED)

    def with_names_from(self, turn_ids: Iterable[str]) -> list[Statement]:
        return self._find([*map(labels.with_a_name_from, turn_ids)], DISTILLED)

    def naming(self, index_keys: Items[str], most: int) -> list[tuple[Statement, StoredPassage]]:
        """The newest statements about entities that go by any of these names."""
        if not index_keys:
            return []
        chosen = all_of(self._mine(DISTILLED), self._labelled(map(labels.naming, index_keys)))
        found = self._collection.first_in_order(chosen, most, ["record", "int8"])
        return [
            (self._decode(point.payload["record"]), points.stored_passage(point.payload))
            for point in found
        ]

    def quoting_later(self, turn_ids: Iterable[str]) -> list[Record]:
        """What holds later words from these turns."""
        return self._find([*map(labels.quoting_later, turn_ids)], LIVE)

    def search(self, searches: Sequence[tuple[QueryVectors, Search]]) -> list[Matches]:
        """All in one round trip."""
        answers = self._collection.query([*queries.searching(self._scoping, searches)])
        return [*map(queries.matches, answers)]

    def nearest_statements(self, vectors: Iterable[Floats], each: int) -> list[dict[str, float]]:
        """For each vector, statements' ids and their cosines."""
        search = Search(DISTILLED, "meaning", each, kinds=STATEMENT_KINDS)
        found = self.search([(QueryVectors("", vector), search) for vector in vectors])
        return [
            {id_at(*address): score for address, score in zip(*matches, strict=True)}
            for matches in found
        ]

    # In bulk

    def everything(self) -> Iterator[Stored]:
        return self._scroll(self._mine(WITH_TOMBSTONES))

    def records(self) -> Iterator[Record]:
        return self._scroll(self._mine(LIVE))

    def turns(self) -> list[Turn]:
        return only(Turn, self._scroll(self._mine(TURNS)))

    def due(self, now: datetime) -> Iterator[Record]:
        """Those that a sweep would change."""
        return self._scroll(self._mine(LIVE), between("due", high=now.timestamp()))

    def newest_first(
        self,
        partitions: tuple[Partition, ...],
        *,
        session_id: str | None = None,
        outside_sessions: Items[str] = (),
        kinds: Sequence[str] = (),
        states: Sequence[tuple[Tier, State]] = (),
        until: float | None = None,
        batch: int,
    ) -> Iterator[Record]:
        conditions = [self._mine(partitions)]
        if session_id:
            conditions.append(self._labelled([labels.in_session(session_id)]))
        if outside_sessions:
            excluded = self._labelled(map(labels.in_session, outside_sessions))
            conditions.append(models.Filter(must_not=[excluded]))
        if kinds:
            conditions.append(self._labelled(map(labels.of_kind, kinds)))
        if states:
            conditions.append(self._labelled(labels.in_state(*state) for state in states))
        return self._by_time(conditions, until, batch, oldest_first=False)

    def oldest_first(
        self,
        partitions: tuple[Partition, ...],
        *,
        session_id: str,
        since: float | None = None,
        batch: int,
    ) -> Iterator[Record]:
        conditions = [self._mine(partitions), self._labelled([labels.in_session(session_id)])]
        return self._by_time(conditions, since, batch, oldest_first=True)

    def _by_time(
        self, conditions: list[Any], start: float | None, batch: int, *, oldest_first: bool
    ) -> Iterator[Record]:
        order = None if start is None else -start
        found = self._collection.in_order(conditions, order, batch, falling=oldest_first)
        for _, tied in groupby(found, key=lambda point: point.payload["order"]):
            records = (self._decode(point.payload["record"]) for point in tied)
            yield from sorted(records, key=lambda record: record.id, reverse=not oldest_first)

    def oldest_user_turns(
        self, since: datetime | None, session_id: str | None, limit: int
    ) -> list[Turn]:
        conditions = [self._mine(("user_turns",))]
        if since:
            conditions.append(between("order", high=-since.timestamp()))
        if session_id:
            conditions.append(self._labelled([labels.in_session(session_id)]))
        found = self._collection.last_in_order(conditions, limit)
        return [self._decode(point.payload["record"]) for point in found]

    def spaces(self) -> Iterator[str]:
        """The latest used first. No list is kept: each is that of a record in none found so far."""
        found: list[str | None] = [None]
        while True:
            elsewhere = models.Filter(
                must=[self._mine(LIVE)], must_not=[self._labelled(map(labels.in_space, found))]
            )
            if not (newest := self._collection.first_in_order(elsewhere, 1, ["record"])):
                return
            found.append(space := self._decode(newest[0].payload["record"]).space or "")
            yield space

    def count(self, partitions: tuple[Partition, ...] = LIVE) -> int:
        return self._collection.count(all_of(self._mine(partitions), IS_A_RECORDS_OWN_POINT))

    # Writing

    def apply(self, changes: Changes, fence: int) -> None:
        """Write, except over points that the holder of a later lease has written."""
        only_if = unless_overtaken(fence)

        def payload(record: Stored) -> Payload:
            if record.owner.key != self.owner_key:
                raise ValueError("the record belongs to another owner")
            return points.payload(record, self._policy, fence)

        written = [points.summary_point(changes.summary, fence)] if changes.summary else []
        for record, passages in changes.written:
            written += points.points(record, passages, payload(record))
        self._collection.put(written, only_if)
        self._collection.update({r.id: payload(r) for r in changes.updated}, only_if)
        if changes.deleted:
            chosen = all_of(having_ids(changes.deleted), self._mine(EVERY), only_if)
            self._collection.delete(chosen)
        tombstones = (points.without_vectors(t.id, payload(t)) for t in changes.tombstones)
        self._collection.put(tombstones, only_if)

    def level(self, fence: int, check: Callable[[], object]) -> None:
        """Undo or complete a write that reached only one of a cluster's replicas."""
        self._collection.level(all_of(self._mine(EVERY)), fence, check)

    def erase(self, before: int | None = None) -> None:
        """Delete all of it, or all that was written under fences below this one."""
        older = [] if before is None else [between("fence", high=before - 1)]
        self._collection.delete(all_of(self._mine(EVERY), *older))

    def sync(self) -> None:
        self._collection.sync()
