"""What both distillers return, and the records that it becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from msgspec.structs import replace

from slowwave.fields import Type, replace_surrogates
from slowwave.requests import Extraction as Guidance
from slowwave_worker.domain.base import Entity, Name, Source
from slowwave_worker.domain.entities import wording_of
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import derived_id
from slowwave_worker.domain.metadata import shared
from slowwave_worker.domain.rejection import Rejection
from slowwave_worker.domain.statement import PROFILE_KINDS, Statement, StatementKind
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language import dates
from slowwave_worker.language.cues import cues
from slowwave_worker.language.names import holds, is_description, key_of
from slowwave_worker.language.text import SMALL_TALK, stem, terms

MOST_STATEMENTS = 100  # from one segment; the rest stays findable as turns
FILLER = frozenset(map(stem, SMALL_TALK)) | {"way", "btw", "fyi"}
LONGEST_WHOLE_TURN = 1000
MOST_ALIASES, LONGEST_NAME = 8, 80


@dataclass(frozen=True)
class EntityDraft:
    """A person, pet, place, organisation or thing, as a model gave it. It needs no checking."""

    name: str  # "Anna"; or "my sister", if the chat gives no name
    aliases: Sequence[str] = ()  # what else the chat calls it: "my sister", "Annie"


@dataclass(frozen=True, kw_only=True)
class StatementDraft:
    kind: StatementKind
    text: str
    evidence: Sequence[tuple[Turn, str]]  # each turn that it rests on, with its words that say so
    importance: float
    type: Type = "general"
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    negated: bool = False
    exclusive: bool = False
    is_own_field: bool = False
    happened: tuple[dates.Period, ...] | None = None  # by default, the days that its quote names
    ends: datetime | None = None
    replaces: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()
    entities: Sequence[EntityDraft] = ()  # may be all of the segment's: it keeps those it names


@dataclass(frozen=True)
class EpisodeDraft:
    text: str
    turns: Sequence[Turn]
    importance: float


@dataclass(frozen=True)
class Shown:
    """All that a distiller is given of a user's words."""

    turns: Sequence[Turn]  # the segment
    earlier: Sequence[Turn] = ()  # those just before it, which have been read
    known: Sequence[Statement] = ()
    name: Statement | None = None  # the one that gives the user's name
    attributes: Mapping[str, str] = field(default_factory=dict)  # each with a statement's id
    guidance: Guidance = field(default_factory=Guidance)  # the tenant's instructions and fields

    @property
    def user_name(self) -> str | None:
        return self.name.value if self.name else None

    @property
    def ids(self) -> frozenset[str]:
        """Forgetting or correcting any of these records voids the answer."""
        records = (*self.turns, *self.earlier, *self.known, self.name)
        return frozenset([*(record.id for record in records if record), *self.attributes.values()])


@dataclass
class Drafts:
    statements: list[StatementDraft] = field(default_factory=list)
    episodes: list[EpisodeDraft] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)


@dataclass
class Exchange:
    """One call to a model."""

    messages: Sequence[Mapping[str, str]]
    schema: Mapping[str, Any]
    reply: str = ""
    failed: bool = True
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Distiller(Protocol):
    name: str

    def distil(self, shown: Shown, exchanges: list[Exchange]) -> Drafts:
        """Read a segment. Each call to a model is added to `exchanges`, even if this raises."""


def _common_fields(
    draft: StatementDraft | EpisodeDraft, turns: Sequence[Turn], distiller: str
) -> dict[str, Any]:
    first, given = turns[0], [turn.importance for turn in turns if turn.importance_given]
    return {
        # The same answer always makes the same ids, so storing it twice stores it once.
        "id": derived_id(type(draft).__name__, first.id, draft.text, distiller),
        "tenant": first.tenant,
        "user_id": first.user_id,
        "space": first.space,
        "metadata": shared(turn.metadata for turn in turns),
        "text": draft.text,
        "at": first.said_at,
        "importance": max(given, default=draft.importance),
        "importance_given": bool(given),
        "cues": cues(draft.text),
        "distiller": distiller,
    }


def _source(turn: Turn, quote: str, wording: str) -> Source:
    whole = len(turn.text) < LONGEST_WHOLE_TURN and terms(turn.text) - FILLER <= terms(wording)
    return replace(turn.sources[0], speaker=turn.speaker, quote=quote, wording=wording, whole=whole)


def _entity(draft: EntityDraft, wording: str, turns: Sequence[Turn]) -> Entity | None:
    """It keeps the names that someone said, or that the statement's own wording has."""
    found: dict[str, tuple[str, Turn]] = {}
    for given in (draft.name, *draft.aliases[:MOST_ALIASES]):
        name = " ".join(replace_surrogates(given).split())
        said_in = [turn for turn in turns if holds(turn.text, name)]
        if len(name) <= LONGEST_NAME and (said_in or holds(wording, name)):
            found.setdefault(key_of(name), (name, (said_in or turns)[0]))
    if not found:
        return None
    speakers = (t.name for name, t in found.values() if is_description(name) and t.role == "user")
    return Entity(tuple(Name(name, turn.id) for name, turn in found.values()), next(speakers, None))


def _entities(draft: StatementDraft, segment: Sequence[Turn]) -> tuple[Entity, ...]:
    """Those that the statement names. "Anna" alone names neither of two Annas."""
    wording = wording_of(draft.text, draft.subject, draft.value)
    turns = [*(turn for turn, _ in draft.evidence), *segment]
    named = {
        each: frozenset(key_of(name) for name in (each.name, *each.aliases) if holds(wording, name))
        for each in (EntityDraft(given.name, tuple(given.aliases)) for given in draft.entities)
    }
    meant = [
        each
        for each, keys in named.items()
        if keys and not any(keys <= others for other, others in named.items() if other != each)
    ]
    return tuple(filter(None, (_entity(each, wording, turns) for each in meant)))


def as_statement(draft: StatementDraft, distiller: str, segment: Sequence[Turn] = ()) -> Statement:
    """`segment` has the other turns in which its entities may have been given their names."""
    evidence = sorted(draft.evidence, key=lambda cited: cited[0].said_at)
    first, first_quote = evidence[0]
    fields = _common_fields(draft, [turn for turn, _ in evidence], distiller)
    fields["id"] = derived_id(fields["id"], draft.attribute or "", draft.value or "")
    named = () if first.undated else dates.periods(first_quote, first.at.date())
    return Statement(
        **fields,
        kind=draft.kind,
        type=draft.type,
        tier="semantic" if draft.kind in PROFILE_KINDS else "episodic",
        sources=tuple(_source(turn, quote, draft.text) for turn, quote in evidence),
        happened=named if draft.happened is None else draft.happened,
        subject=draft.subject,
        attribute=draft.attribute,
        value=draft.value,
        entities=_entities(draft, segment),
        negated=draft.negated,
        exclusive=draft.exclusive and draft.ends is None,
        is_own_field=draft.is_own_field,
        temporary=draft.ends is not None,
        ends=draft.ends,
        replaces=draft.replaces,
    )


def as_episode(draft: EpisodeDraft, distiller: str) -> Episode:
    turns = sorted(draft.turns, key=lambda turn: turn.said_at)
    sources = tuple(source for turn in turns for source in turn.sources)
    fields = _common_fields(draft, turns, distiller)
    return Episode(**fields, type="context", tier="episodic", sources=sources)
