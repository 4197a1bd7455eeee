"""What reconciling found. It is kept on the earlier of the two statements compared."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Verdict = Literal["outdated", "repeated", "same_entity"]


class Ruling(Struct, frozen=True, omit_defaults=True):
    verdict: Verdict
    other_id: str
    at: datetime
    undone: bool = False  # by a restore. It stays, so that the pair is never compared again

    @property
    def retires(self) -> bool:
        return self.verdict != "same_entity" and not self.undone
