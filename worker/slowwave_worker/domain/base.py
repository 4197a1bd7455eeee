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
    speaker: str = ""  # a name or a role; only a statement's sources have it
    quote: str = ""  # the turn's own words, scrubbed from it if the statement is forgotten
    wording: str = ""  # the statement as distilled from this turn
    whole: bool = False  # the turn says no more than the statement does


class Revision(Struct, frozen=True):
    """A wording that a correction replaced."""

    text: str
    until: datetime


class Name(Struct, frozen=True):
    """One way of calling an entity. It is forgotten with the words of its turn."""

    text: Annotated[str, Meta(pattern=r"\S")]
    turn_id: str


class Entity(Struct, frozen=True, omit_defaults=True):
    """A person, pet, place, organisation or thing, as one segment called it."""

    names: Annotated[tuple[Name, ...], Meta(min_length=1)]  # its own name, then its aliases
    speaker: str | None = None  # who called it so, if speakers have names

    @property
    def name(self) -> str:
        return self.names[0].text


class LaterWords(Struct, frozen=True, omit_defaults=True):
    """A sentence of a later turn, on the same matter as the record that holds it."""

    turn_id: str
    at: datetime
    quote: str
    weight: float  # how likely it is to bear on that record
    undated: bool = False
    metadata: dict[str, Any] | None = None  # its turn's, for a filter to go by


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
    later: tuple[LaterWords, ...] = ()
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
    entities: tuple[Entity, ...] = ()

    @property
    def said_at(self) -> datetime:
        """When it was last said."""
        return self.sources[-1].at if self.sources else self.at

    @property
    def undated(self) -> bool:
        return bool(self.sources) and all(source.undated for source in self.sources)

    @property
    def said_by(self) -> str:
        """Who said it first."""
        if not self.sources:
            return UNNAMED_USER
        by_user = any(source.by_user for source in self.sources)
        return self.sources[0].speaker or (UNNAMED_USER if by_user else "assistant")

    @property
    def speaker(self) -> str:
        """Whom it is about."""
        return self.subject or UNNAMED_USER
