"""Every number in the memory rules."""

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from slowwave.fields import Importance, Mode, Scoring, Tier, Type


class Budget(BaseModel):
    tokens: PositiveInt
    deadline_ms: PositiveInt
    core: PositiveInt = 5
    extended: int = Field(0, ge=0)


class Policy(BaseModel):
    working_hours: PositiveFloat = 24
    buffer_turns: PositiveInt = 6
    turn_importance: Importance = 0.5

    segment_turns: PositiveInt = 20
    segment_tokens: PositiveInt = 2000
    idle_s: float = Field(120, ge=0)

    decay_days: PositiveFloat = 30
    full_access_uses: int = Field(100, ge=2)
    full_references: PositiveInt = 10
    use_relevance: Importance = 0.5

    promotion_days: float = Field(7, ge=0)
    promotion_threshold: Importance = 0.5
    pattern_sessions: PositiveInt = 3
    type_bonus: dict[Type, Importance] = {
        "expertise": 1.0,
        "decision": 0.9,
        "pattern": 0.8,
        "fix": 0.7,
        "finding": 0.6,
        "context": 0.5,
        "general": 0.3,
    }

    dormant_strength: float = Field(0.05, gt=0, lt=1)
    lasting_importance: float = Field(0.9, ge=0)
    retention_days: PositiveFloat | None = None

    scoring: Scoring = "multiplicative"
    score_base: Importance = 0.5
    score_importance: Importance = 0.3
    score_recency: Importance = 0.2
    recency_per_hour: PositiveFloat = 0.05
    tier_weights: dict[Tier, PositiveFloat] = {"working": 1.0, "episodic": 0.97, "semantic": 0.94}
    dormant_weight: Importance = 0.9
    duplicate_similarity: Importance = 0.95
    constraint_share: Importance = 0.5

    modes: dict[Mode, Budget] = {
        "execution": Budget(tokens=5_000, deadline_ms=500),
        "planning": Budget(tokens=10_000, deadline_ms=1_000, extended=15),
        "brainstorming": Budget(tokens=20_000, deadline_ms=2_000, extended=25),
    }

    @property
    def calls_a_model(self) -> bool:
        """Whether a model distils, so that each segment costs a call."""
        return False
