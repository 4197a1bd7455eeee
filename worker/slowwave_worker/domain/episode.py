"""The summary of a segment."""

from typing import ClassVar, Literal

from slowwave_worker.domain.base import Distilled


class Episode(Distilled, frozen=True, kw_only=True):
    kind: ClassVar[Literal["episode"]] = "episode"
    superseded_by: ClassVar[None] = None  # what happened stays true
