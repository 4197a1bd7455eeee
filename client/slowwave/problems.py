"""Errors, as the server words them and as the clients raise them."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from slowwave.replies import Problem

NOT_FIELDS = ("body", "query", "path")


def explain(errors: Sequence[Mapping[str, Any]]) -> Problem:
    """The first of pydantic's errors, as the field and the cause. The input is never quoted."""
    error = errors[0]
    if error["type"] == "json_invalid":
        return Problem(code="invalid", message="the body is not valid JSON")
    path = [str(step) for step in error["loc"] if "[" not in str(step)]
    field = ".".join(path[1:] if len(path) > 1 and path[0] in NOT_FIELDS else path)
    field = field.encode(errors="replace").decode()[:200]
    cause = error["msg"].removeprefix("Value error, ")
    return Problem(
        code="invalid", field=field or None, message=f"{field}: {cause}" if field else cause
    )


class SlowwaveError(Exception):
    """A call failed. `status` is None if no answer came, or nothing was sent."""

    def __init__(self, problem: Problem, status: int | None = None) -> None:
        super().__init__(problem, status)
        self.message = problem.message
        self.status = status
        self.code = problem.code
        self.field = problem.field
        self.request_id = problem.request_id

    def __str__(self) -> str:
        return self.message


def checked[Model: BaseModel](shape: type[Model], fields: Mapping[str, Any]) -> Model:
    """Validate before sending, and fail as the server would."""
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        raise SlowwaveError(explain(error.errors())) from None
