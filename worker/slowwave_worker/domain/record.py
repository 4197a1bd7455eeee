"""The stored form of a memory. Changing these fields changes the store's format."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from slowwave.fields import Kind, Tier, Type
from slowwave_worker.domain.ids import Owner
from slowwave_worker.language.dates import Period

FORMAT = 1
PROFILE_KINDS: tuple[Kind, ...] = ("fact", "preference", "constraint")
STATEMENT_KINDS: tuple[Kind, ...] = ("note", *PROFILE_KINDS)
UNNAMED_USER = "user"

Count = Annotated[int, Meta(ge=0, le=2**31)]


class Source(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A turn in which something was said."""

    session_id: str
    id: str
    turn: str  # the turn's record id
    at: datetime
    undated: bool = False
    by_user: bool = True
    quote: str = ""  # the turn's own words, which are struck from it if the statement is forgotten
    wording: str = ""  # the statement as distilled from this turn
    whole: bool = False  # the turn says no more than the statement does


class Revision(Struct, frozen=True):
    text: str
    until: datetime


class Record(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str
    tenant: str
    user_id: str
    kind: Kind
    tier: Tier
    text: str
    at: datetime  # when it was first said
    sources: tuple[Source, ...] = ()  # oldest first; a turn is its own source
    type: Type = "general"
    importance: Annotated[float, Meta(ge=0, le=1)] = 0.5
    importance_given: bool = False
    pinned: bool = False
    happened: tuple[Period, ...] = ()
    distiller: str | None = None
    revisions: tuple[Revision, ...] = ()
    forgotten: bool = False  # a tombstone: ids and hashes, and no text

    # Turns
    role: str | None = None
    name: str | None = None
    metadata: dict[str, Any] | None = None
    fingerprint: int = 0  # of what was sent, whatever has been struck since
    arrived: float = 0
    cues: Count = 0

    # Notes and the profile
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    negated: bool = False
    exclusive: bool = False  # its attribute has one value at a time
    passing: bool = False
    replaces: tuple[str, ...] = ()
    ends: datetime | None = None  # when it lapses by itself, or was retired
    restored_at: datetime | None = None
    superseded_by: str | None = None
    superseded_at: datetime | None = None

    # Use and fading
    uses: Count = 0
    used_at: datetime | None = None
    askers: tuple[str, ...] = ()
    cited_by: tuple[str, ...] = ()
    cited_at: datetime | None = None
    shelved_at: datetime | None = None  # made dormant by hand
    dormant_at: datetime | None = None

    @property
    def owner(self) -> Owner:
        return Owner(self.tenant, self.user_id)

    @property
    def said_at(self) -> datetime:
        """When it was last said."""
        return self.sources[-1].at if self.sources else self.at

    @property
    def own_id(self) -> tuple[str, str]:
        """A turn's session and id, as the caller gave them."""
        return self.sources[0].session_id, self.sources[0].id

    @property
    def undated(self) -> bool:
        return bool(self.sources) and all(source.undated for source in self.sources)

    @property
    def speaker(self) -> str:
        """Who said a turn, or whom a statement is about."""
        named = self.name if self.role == "user" else None
        return named or self.role or self.subject or UNNAMED_USER

    @property
    def valid_until(self) -> datetime | None:
        return min(filter(None, (self.ends, self.superseded_at)), default=None)

    def is_outdated(self, now: datetime) -> bool:
        return self.superseded_by is not None or (self.ends is not None and self.ends <= now)

    def tombstone(self) -> "Record":
        return Record(
            id=self.id,
            tenant=self.tenant,
            user_id=self.user_id,
            kind=self.kind,
            tier=self.tier,
            text="",
            at=self.at,
            sources=self.sources if self.kind in ("turn", "episode") else (),
            fingerprint=self.fingerprint,
            arrived=self.arrived,
            forgotten=True,
        )
