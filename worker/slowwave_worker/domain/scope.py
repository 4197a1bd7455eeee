"""Scope: which records a call may see. It is made here, and the store applies it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from msgspec import structs

from slowwave.fields import EVERY_SPACE
from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.metadata import matches
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Record, Stored, Tombstone
from slowwave_worker.domain.turn import Turn

GROUP = UNNAMED_USER  # what is no named person's is everyone's


@dataclass(frozen=True)
class Scope:
    """By default, all that one owner has."""

    owner_key: str
    spaces: frozenset[str | None] | None = None  # None for all; as a member, what has no space
    included: tuple[str, ...] = ()  # other owners' keys
    where: Mapping[str, Any] = field(default_factory=dict)  # constraints pass it
    speaker: str | None = None  # who is asking
    is_personal: bool = False  # only what concerns the speaker, or the group
    shadows_at: datetime | None = None  # when the space's own facts hide those that have none

    @classmethod
    def seen_from(
        cls,
        owner: Owner,
        space: str | None,
        moment: datetime,
        *,
        include: Iterable[str] | None = None,
        where: Mapping[str, Any] | None = None,
        speaker: str | None = None,
    ) -> Self:
        """For a recall, a profile, a graph or a model's prompt: a space, and what has none."""
        others = sorted(set(include or ()) - {owner.user_id})
        return cls(
            owner.key,
            spaces=None if space == EVERY_SPACE else frozenset([space, None]),
            included=tuple(Owner(owner.tenant, user_id).key for user_id in others),
            where=where or {},
            speaker=speaker and speaker.casefold(),
            shadows_at=None if space in (None, EVERY_SPACE) else moment,
        )

    @classmethod
    def exactly(cls, owner_key: str, space: str | None) -> Self:
        """For listing, exporting, forgetting and erasing: the space named, or else all."""
        return cls(owner_key, None if space in (None, EVERY_SPACE) else frozenset([space]))

    def within(self, space: str | None) -> Self:
        """For merging and linking, which never cross a space's edge. None is what has none."""
        return replace(self, spaces=frozenset([space]))

    def own(self) -> Self:
        return replace(self, included=())

    def personal(self) -> Self:
        """What "I" and "me" refer to."""
        return replace(self.own(), is_personal=self.speaker is not None)

    @property
    def owner_keys(self) -> tuple[str, ...]:
        return self.owner_key, *self.included

    def has_space(self, space: str | None) -> bool:
        return self.spaces is None or space in self.spaces

    def without_other_words(self, record: Stored) -> Stored:
        """Less the later words of turns that `where` leaves out. A constraint keeps all its own."""
        if isinstance(record, Tombstone) or record.kind == "constraint" or not record.later:
            return record
        later = tuple(words for words in record.later if matches(words.metadata, self.where))
        return structs.replace(record, later=later)

    def is_another_speakers(self, record: Record) -> bool:
        """What is included is shared, whoever said it."""
        if self.speaker is None or record.owner.key != self.owner_key:
            return False
        return concerned(record).isdisjoint([self.speaker, GROUP])


def concerned(record: Record) -> set[str]:
    """Whom it is about, and who said it. A constraint on a third party binds the whole group."""
    if isinstance(record, Turn):
        return {record.speaker.casefold() if record.role == "user" else GROUP}
    names = {record.speaker.casefold()}
    if record.sources:
        names.add(record.said_by.casefold())
    return names | {GROUP} if record.kind == "constraint" and len(names) > 1 else names
