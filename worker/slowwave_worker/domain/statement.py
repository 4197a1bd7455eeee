"""One point that is worth keeping: a note on the work, or an entry of the user's profile."""

from datetime import datetime
from typing import Literal

from slowwave_worker.domain.base import Distilled

StatementKind = Literal["note", "fact", "preference", "constraint"]

PROFILE_KINDS: tuple[StatementKind, ...] = ("fact", "preference", "constraint")
STATEMENT_KINDS: tuple[StatementKind, ...] = ("note", *PROFILE_KINDS)


class Statement(Distilled, frozen=True, kw_only=True):
    kind: StatementKind
    negated: bool = False
    exclusive: bool = False  # its attribute has one value at a time
    temporary: bool = False
    replaces: tuple[str, ...] = ()
    ends: datetime | None = None  # when it lapses by itself, or was retired
    restored_at: datetime | None = None
    superseded_by: str | None = None
    superseded_at: datetime | None = None

    @property
    def valid_until(self) -> datetime | None:
        return min(filter(None, (self.ends, self.superseded_at)), default=None)

    def is_outdated(self, now: datetime) -> bool:
        return self.superseded_by is not None or (self.ends is not None and self.ends <= now)

    def held_at(self, moment: datetime) -> bool:
        until = self.valid_until
        return self.at <= moment and (until is None or moment < until)
