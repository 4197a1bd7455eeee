"""Takes chat messages as the openai SDK gives them, objects or dicts."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from slowwave.problems import SlowwaveError
from slowwave.replies import Problem
from slowwave.requests import generated_id

AnyMessage = Mapping[str, Any] | BaseModel


def as_fields(message: AnyMessage) -> Mapping[str, Any]:
    if not isinstance(message, Mapping | BaseModel):
        cause = "messages: each is a dict or an object with a role and content"
        raise SlowwaveError(Problem(code="invalid", field="messages", message=cause))
    return message.model_dump() if isinstance(message, BaseModel) else message


def identified(messages: Iterable[AnyMessage] | AnyMessage) -> list[dict[str, Any]]:
    """The messages, each with an id, so that sending them twice stores them once."""
    many: Iterable[Any] = [messages] if isinstance(messages, Mapping | BaseModel) else messages
    return [
        {**m, "id": generated_id()} if m.get("id") is None else {**m} for m in map(as_fields, many)
    ]
