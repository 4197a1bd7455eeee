"""One message of a chat, as it was said."""

from datetime import datetime
from typing import ClassVar, Literal

from slowwave.fields import Type
from slowwave_worker.domain.base import Count, Recallable, Source


class Turn(Recallable, frozen=True, kw_only=True):
    kind: ClassVar[Literal["turn"]] = "turn"
    type: ClassVar[Type] = "general"

    session_id: str
    message_id: str  # the caller's id, unique within the session
    role: str
    name: str | None = None
    undated: bool = False  # `at` is only when it was imported
    tool_calls: Count = 0

    fingerprint: int = 0  # of the message as sent, whatever has become of its text since
    edited: bool = False  # corrected, or scrubbed of something forgotten
    follows: str | None = None  # the message before it, where the chat branched
    arrived: float = 0
    not_before: datetime | None = None  # the previous turn's time, where a clock stepped back
    superseded_by: str | None = None  # the successor of a statement that it made

    @property
    def said_at(self) -> datetime:
        return self.not_before or self.at

    @property
    def speaker(self) -> str:
        return self.name if self.name and self.role == "user" else self.role

    @property
    def sources(self) -> tuple[Source]:
        """A turn is its own source."""
        own = Source(
            session_id=self.session_id,
            message_id=self.message_id,
            turn_id=self.id,
            at=self.said_at,
            undated=self.undated,
            by_user=self.role == "user",
        )
        return (own,)

    def is_outdated(self, now: datetime) -> bool:
        return self.superseded_by is not None
