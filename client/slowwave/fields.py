"""The field types that requests and replies are made of."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from slowwave import limits

Kind = Literal["turn", "episode", "note", "fact", "preference", "constraint"]
Type = Literal["expertise", "decision", "pattern", "fix", "finding", "context", "general"]
Tier = Literal["working", "episodic", "semantic"]
State = Literal["active", "dormant", "superseded"]
Mode = Literal["execution", "planning", "brainstorming"]
Scoring = Literal["multiplicative", "additive", "relevance"]
Scope = Literal["publish", "recall", "admin"]

SURROGATE = re.compile("[\ud800-\udfff]")


def mend(value: Any) -> Any:
    """Replace half an emoji, which JSON can carry and UTF-8 cannot, with U+FFFD."""
    return SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def _with_offset(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 3000:
        raise ValueError("the year must be from 1900 to 3000")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _bounded(metadata: dict[str, Any]) -> dict[str, Any]:
    level: list[Any] = [metadata]
    for _ in range(limits.METADATA_DEPTH):
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, dict | list)
        ]
    if level:
        raise ValueError(f"nested more than {limits.METADATA_DEPTH} levels deep")
    text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, default=str)
    if len(text) > limits.METADATA_CHARS:
        raise ValueError(f"longer than {limits.METADATA_CHARS:,} characters as JSON")
    mended: dict[str, Any] = json.loads(mend(text))
    return mended


def _digits(value: Any) -> Any:
    return str(value) if type(value) is int else value


Text = Annotated[str, BeforeValidator(mend)]
Id = Annotated[str, Field(min_length=1, max_length=limits.ID_CHARS), BeforeValidator(_digits)]
Label = Annotated[str, Field(max_length=limits.ID_CHARS), BeforeValidator(mend)]
Statement = Annotated[
    str, Field(max_length=limits.STATEMENT_CHARS, pattern=r"\S"), BeforeValidator(mend)
]
Tenant = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Time = Annotated[datetime, AfterValidator(_with_offset)]
Importance = Annotated[float, Field(ge=0, le=1)]
Metadata = Annotated[dict[str, Any], AfterValidator(_bounded)]
