"""Qdrant's filter conditions, briefly."""

from collections.abc import Sequence
from typing import Any

from qdrant_client import models


def between(field: str, low: float | None = None, high: float | None = None) -> Any:
    return models.FieldCondition(key=field, range=models.Range(gte=low, lte=high))


def any_of(field: str, values: Sequence[Any]) -> Any:
    match = models.MatchValue(value=values[0]) if len(values) == 1 else models.MatchAny(any=values)
    return models.FieldCondition(key=field, match=match)


def having_ids(ids: Sequence[Any]) -> Any:
    return models.HasIdCondition(has_id=list(ids))


def all_of(*conditions: Any) -> models.Filter:
    return models.Filter(must=list(conditions))


def unless_overtaken(fence: int) -> models.Filter:
    """Not what the holder of a later lease has written."""
    return models.Filter(must_not=[between("fence", low=fence + 1)])
