"""What turns, statements and episodes have in common. These fields are the stored format."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from slowwave.fields import Tier, Type
from slowwave_worker.domain.owner import Owner
from slowwave_worker.language.dates import Period

UNNAMED_USER = "user"

Count = Annotated[int, Meta(ge=0, le=2**31)]


class Source(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A turn in which something was said."""

    session_id: str
    message_id: str  # the caller's id for the turn
    turn_id: str
    at: datetime
    undated: bool = False
    by_user: bool = True
    quote: str = ""  # the turn's own words, scrubbed from it if the statement is forgotten
    wording: str = ""  # the statement as distilled from this turn
    whole: bool = False  # the turn says no more than the statement does


class Revision(Struct, frozen=True):
    """A wording that a correction replaced."""

    text: str
    until: datetime


class Owned(Struct, frozen=True, omit_defaults=True, kw_only=True, tag_field="is", tag=str.lower):
    id: str
    tenant: str
    user_id: str
    space: str | None = None
    at: datetime  # when it was first said

    @property
    def owner(self) -> Owner:
        return Owner(self.tenant, self.user_id)


class Recallable(Owned, frozen=True, kw_only=True):
    text: str
    tier: Tier
    importance: Annotated[float, Meta(ge=0, le=1)] = 0.5
    importance_given: bool = False
    pinned: bool = False
    metadata: dict[str, Any] | None = None
    happened: tuple[Period, ...] = ()  # the days that its text names
    cues: Count = 0
    revisions: tuple[Revision, ...] = ()
    distiller: str | None = None  # what made it; for a turn, what has read it

    uses: Count = 0
    used_at: datetime | None = None
    askers: tuple[str, ...] = ()
    cited_by: tuple[str, ...] = ()
    cited_at: datetime | None = None
    dormant_since: datetime | None = None
    made_dormant_at: datetime | None = None  # by hand, whatever its strength

    @property
    def valid_until(self) -> datetime | None:
        return None

    def is_outdated(self, now: datetime) -> bool:
        return False


class Distilled(Recallable, frozen=True, kw_only=True):
    """Drawn from turns, or else written by hand and without sources."""

    sources: tuple[Source, ...] = ()  # oldest first
    type: Type = "general"
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    entities: tuple[str, ...] = ()

    @property
    def said_at(self) -> datetime:
        """When it was last said."""
        return self.sources[-1].at if self.sources else self.at

    @property
    def undated(self) -> bool:
        return bool(self.sources) and all(source.undated for source in self.sources)

    @property
    def speaker(self) -> str:
        """Whom it is about."""
        return self.subject or UNNAMED_USER
