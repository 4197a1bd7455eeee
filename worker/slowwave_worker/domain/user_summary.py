"""What is kept about a user as a whole."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from slowwave_worker.domain.ids import derived_id, hash63
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Stored, Tombstone, only
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.names import index_key, phrases

MOST_SPEAKERS = 1000
NAME_WORD = re.compile(r"([^\W\d_]{2,})(['’]s)?")


@lru_cache(maxsize=1024)
def name_hashes(name: str) -> tuple[int, ...]:
    return tuple(hash63(word.casefold()) for word, _ in NAME_WORD.findall(name))


def summary_id(owner_key: str) -> str:
    return derived_id("user summary", owner_key)


class UserSummary(Struct, frozen=True):
    tenant: str
    user_id: str
    speakers: frozenset[int] = frozenset()  # hashes of the words in speakers' names
    speakers_by_space: dict[str, frozenset[int]] = {}  # the same, for those who spoke in one
    last_at: datetime | None = None
    entity_names: frozenset[int] = frozenset()  # hashes, so a recall knows when to look them up

    @property
    def owner(self) -> Owner:
        return Owner(self.tenant, self.user_id)

    def including(self, records: Sequence[Stored]) -> UserSummary:
        speakers: dict[str, frozenset[int]] = {"": self.speakers, **self.speakers_by_space}
        has_room = sum(map(len, speakers.values())) < MOST_SPEAKERS
        for turn in only(Turn, records) if has_room else ():
            if turn.name and turn.role != "tool":
                known = speakers.get(turn.space or "", frozenset())
                speakers[turn.space or ""] = known.union(name_hashes(turn.name))
        times = (r.at if isinstance(r, Tombstone) else r.said_at for r in records)
        entities = (entity for record in only(Statement, records) for entity in record.entities)
        keys = {index_key(name.text) for entity in entities for name in entity.names}
        return replace(
            self,
            speakers=speakers.pop(""),
            speakers_by_space=speakers,
            last_at=max(filter(None, [self.last_at, *times])),
            entity_names=self.entity_names.union(crc32(key.encode()) for key in keys),
        )


class Names(NamedTuple):
    """The hashes of the names that a query may use."""

    speakers: frozenset[int] = frozenset()
    entities: frozenset[int] = frozenset()

    @classmethod
    def seen_in(cls, scope: Scope, summaries: Sequence[UserSummary]) -> Names:
        """A name that is a speaker's in one space is an ordinary word in another."""
        speakers = [summary.speakers for summary in summaries] + [
            names
            for summary in summaries
            for space, names in summary.speakers_by_space.items()
            if scope.has_space(space)
        ]
        entities = (summary.entity_names for summary in summaries)
        return cls(frozenset[int]().union(*speakers), frozenset[int]().union(*entities))

    def entities_in(self, text: str) -> set[str]:
        """The index keys of the entities' names that a text may hold."""
        known = self.entities
        return {key for key in phrases(text) if crc32(key.encode()) in known} if known else set()
