"""What both distillers return, and the records that it becomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from slowwave.fields import Kind, Type
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.record import PROFILE_KINDS, Record, Source
from slowwave_worker.language import dates
from slowwave_worker.language.cues import cues
from slowwave_worker.language.text import SMALL_TALK, stem, terms

MOST_CLAIMS = 100  # from one segment; the rest stays findable as turns
FILLER = frozenset(map(stem, SMALL_TALK)) | {"way", "btw", "fyi"}


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Something worth remembering, with the turns that it rests on."""

    kind: Kind
    text: str
    evidence: Sequence[tuple[Record, str]]  # each turn, with its words that say so
    importance: float
    type: Type = "general"
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    negated: bool = False
    exclusive: bool = False
    ends: datetime | None = None
    replaces: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()


@dataclass
class Distillate:
    claims: list[Claim] = field(default_factory=list)
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Distiller(Protocol):
    name: str
    calls_a_model: bool

    def distil(self, turns: Sequence[Record], known: Sequence[Record]) -> Distillate:
        """Read a segment, beside the related statements that are current."""


def _source(turn: Record, quote: str, claim: Claim) -> Source:
    own = turn.sources[0]
    details: dict[str, Any] = {}
    if claim.kind != "episode":
        whole = len(turn.text) < 1000 and terms(turn.text) - FILLER <= terms(claim.text)
        details = {"quote": quote, "wording": claim.text, "whole": whole}
    return Source(
        session_id=own.session_id,
        id=own.id,
        turn=turn.id,
        at=turn.at,
        undated=own.undated,
        by_user=turn.role == "user",
        **details,
    )


def as_record(claim: Claim, distiller: str) -> Record:
    evidence = sorted(claim.evidence, key=lambda cited: cited[0].at)
    first, first_quote = evidence[0]
    given = [turn.importance for turn, _ in evidence if turn.importance_given]
    return Record(
        id=new_id(),
        tenant=first.tenant,
        user_id=first.user_id,
        kind=claim.kind,
        type=claim.type,
        tier="semantic" if claim.kind in PROFILE_KINDS else "episodic",
        text=claim.text,
        at=first.at,
        sources=tuple(_source(turn, quote, claim) for turn, quote in evidence),
        importance=max(given, default=claim.importance),
        importance_given=bool(given),
        happened=() if first.undated else dates.periods(first_quote, first.at.date()),
        cues=cues(claim.text),
        distiller=distiller,
        subject=claim.subject,
        attribute=claim.attribute,
        value=claim.value,
        negated=claim.negated,
        exclusive=claim.exclusive and claim.ends is None,
        passing=claim.ends is not None,
        ends=claim.ends,
        replaces=claim.replaces,
    )
