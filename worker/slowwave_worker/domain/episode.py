"""The summary of a segment."""

from typing import ClassVar, Literal

from slowwave_worker.domain.base import Distilled

BETWEEN_EXTRACTS = " … "


class Episode(Distilled, frozen=True, kw_only=True):
    kind: ClassVar[Literal["episode"]] = "episode"
    superseded_by: ClassVar[None] = None  # what happened stays true

    @property
    def extracts(self) -> list[str]:
        """The sentences that the rules picked. A model's summary is in its own words."""
        return self.text.split(BETWEEN_EXTRACTS) if self.distiller == "rules" else []
