"""What the server answers."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from slowwave.fields import ChangeKind, Kind, Mode, Scope, State, Tier, Type


class Reply(BaseModel):
    model_config = ConfigDict(defer_build=True, json_schema_serialization_defaults_required=True)


class Source(Reply):
    """A turn, by the caller's own ids."""

    session_id: str
    id: str
    quote: str = Field("", description="The words of that turn that the memory rests on.")


class Why(Reply):
    """The terms of a score."""

    relevance: float
    importance: float
    strength: float
    recency: float
    tier_weight: float


class Memory(Reply):
    id: str
    user_id: str
    space: str | None = None
    kind: Kind
    type: Type
    tier: Tier
    status: State
    text: str
    at: datetime
    undated: bool = Field(False, description="True if `at` is only when it was imported.")
    sources: list[Source]
    importance: float
    strength: float
    pinned: bool
    uses: int
    references: int
    happened: list[tuple[date, date]] = Field(description="First and last of the days it names.")
    role: str | None = None
    name: str | None = None
    metadata: dict[str, Any] | None = None
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    entities: list[str] = Field([], description="The people, places and things that it names.")
    negated: bool = Field(False, description="True if it says that the value does not hold.")
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    superseded_by: str | None = None
    distiller: str | None = Field(None, description="What made it; for a turn, what has read it.")
    score: float | None = None
    why: Why | None = None


class Revision(Reply):
    """A wording that a correction replaced."""

    text: str
    until: datetime


class Promotion(Reply):
    """How near a note or episode is to `semantic`: `score` is the mean of the four terms."""

    score: float
    threshold: float
    old_enough_at: datetime
    access: float
    reference: float
    type_bonus: float
    importance: float


class Ruling(Reply):
    """What reconciling found, on comparing this memory with a later one."""

    verdict: Literal["outdated", "repeated", "same_entity"]
    memory_id: str
    at: datetime
    undone: bool


class MemoryDetail(Memory):
    history: list[Memory] = Field(description="What it superseded or gave way to, oldest first.")
    revisions: list[Revision]
    rulings: list[Ruling] = []
    source_turns: list[Memory]
    decay: list[tuple[datetime, float]] = Field(description="Its strength over time, if unused.")
    dormant_at: datetime | None = Field(description="When it fades, or faded. Null for never.")
    promotion: Promotion | None


class Published(Reply):
    accepted: list[str]
    duplicates: list[str]


class Written(Reply):
    memories: list[Memory] = Field(description="What each new item became, or was merged into.")
    duplicates: list[str] = Field(description="The ids of the items that had been sent before.")


class Change(Reply):
    change: ChangeKind
    user_id: str
    space: str | None = None
    memory_id: str | None = Field(None, description="Null when a user was erased.")
    superseded_by: str | None = None
    at: datetime


class Changes(Reply):
    changes: list[Change]
    next_cursor: str
    missed: bool = Field(description="True if changes after the cursor have fallen off the feed.")


class Flushed(Reply):
    done: bool
    pending: int
    parked: int
    distiller: str


class Recalled(Reply):
    memories: list[Memory]
    supporting: list[Memory] = Field([], description="The other turns that `recalled` shows.")
    constraints: list[Memory]
    constraints_omitted: int = Field(description="Constraints that the budget had no room for.")
    working: list[Memory]
    standing: str = Field("", description="For every prompt. It changes only with the profile.")
    recalled: str = Field("", description="What bears on this query.")
    context: str = Field(description="`standing`, then `recalled`.")
    tokens: int
    standing_tokens: int = Field(0, description="Of `tokens`. The rest are those of `recalled`.")
    mode: Mode
    partial: bool


class Profile(Reply):
    memories: list[Memory]


class Memories(Reply):
    memories: list[Memory]
    next_cursor: str | None


class Session(Reply):
    session_id: str
    space: str | None
    turns: int
    first_at: datetime
    last_at: datetime
    undated: bool = Field(description="True if those times are only when it was imported.")
    opening: str = Field(description="The start of the first thing that a person said in it.")


class Sessions(Reply):
    sessions: list[Session]
    next_cursor: str | None


class Spaces(Reply):
    spaces: list[str] = Field(description="Up to a hundred, the latest used first.")


class User(Reply):
    user_id: str
    records: int
    last_at: datetime | None


class Users(Reply):
    users: list[User]
    next_cursor: str | None


class Node(Reply):
    id: str
    label: str
    aliases: list[str] = Field([], description="What else it has been called.")
    is_subject: bool


class Edge(Reply):
    source: str
    target: str
    relation: str
    negated: bool
    kind: Kind
    memory_id: str


class Graph(Reply):
    nodes: list[Node]
    edges: list[Edge]


class SweepChange(Reply):
    memory_id: str
    change: str


class Swept(Reply):
    to_episodic: int = 0
    to_pattern: int = 0
    to_semantic: int = 0
    to_dormant: int = 0
    woken: int = 0
    deleted: int = 0
    failed: int = Field(0, description="Users who could not be swept. The log says why.")
    dry_run: bool = False
    changes: list[SweepChange] = Field([], description="The first hundred.")


class Queued(Reply):
    turns: int


class Erased(Reply):
    turns: int = 0
    distilled: int = 0
    queued: int = 0
    parked: int = 0


class Consequences(Reply):
    """Each list stops at a hundred, and is empty when a whole user or space would go."""

    turns: int
    distilled: int
    queued: int = Field(description="Turns that would go before they were ever stored.")
    going: list[Memory] = []
    reworded: list[Memory] = Field([], description="What would lose words, as it would then read.")
    returning: list[Memory] = Field([], description="What is superseded, and would hold again.")


class Forgotten(Reply):
    memories: list[Memory] = Field([], description="For a `query`: what there is on that topic.")
    turns: int = Field(0, description="For `ids`: how many turns went.")
    distilled: int = Field(0, description="For `ids`: how many other memories went.")


class Restored(Reply):
    restored: int = 0
    skipped: int = Field(0, description="Already there, or forgotten since the export.")


class Parked(Reply):
    id: str
    user_id: str | None
    stage: str
    reason: str
    turns: int
    at: datetime
    retry_at: datetime | None


class ParkedWork(Reply):
    parked: list[Parked]


class Rejection(Reply):
    at: datetime
    reason: str
    detail: str = Field(description="The reason, in words.")
    text: str
    quote: str = Field(description="As the model gave it.")
    kept: bool = Field(description="Whether the statement was stored, less the part at fault.")
    turn_ids: list[str] = Field([], description="The turns that the model was reading.")


class Rejections(Reply):
    rejections: list[Rejection]


class ModelUse(Reply):
    calls: int
    failures: int
    prompt_tokens: int
    completion_tokens: int
    rejections: dict[str, int] = Field({}, description="What code refused, counted by reason.")
    paused: str | None = Field(description="Why distillation is paused, if it is.")
    last_error: str | None
    unanswered_s: float = Field(0, description="How long calls have waited, with none answered.")


class Status(Reply):
    version: str
    tenant: str
    distiller: str
    embedder: str
    backlog: int = Field(description="Turns not yet indexed or not yet distilled.")
    backlog_age_s: float
    unindexed: int
    inbox: int
    parked: int
    last_sweep: datetime | None
    llm: ModelUse
    warnings: list[str] = Field([], description="What will go wrong unless someone acts.")


class Key(Reply):
    id: str
    tenant: str
    scopes: list[Scope]
    name: str
    created_at: datetime
    user_id: str | None = Field(None, description="The one user that it is for.")
    may_forget: bool = False
    secret: str | None = Field(None, description="Shown once, when the key is made.")


class Keys(Reply):
    keys: list[Key]


class SignIn(Reply):
    path: str
    expires_at: datetime


class Done(Reply):
    ok: bool = True


class Problem(Reply):
    code: str
    message: str
    field: str | None = None
    request_id: str | None = None


class Failure(Reply):
    """The shape of every error."""

    error: Problem
