"""A caller's own metadata: what a record inherits of it, and what `where` can match."""

import json
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from msgspec.structs import replace

from slowwave_worker.domain.base import Distilled, Recallable

Metadata = dict[str, Any]


def shared(each_ones: Iterable[Metadata | None]) -> Metadata | None:
    """The values that all of them have; of lists, the items that all of them have."""
    return reduce(_shared_by_two, (metadata or {} for metadata in each_ones)) or None


def _shared_by_two(one: Metadata, other: Metadata) -> Metadata:
    both: Metadata = {}
    for key in (key for key in one if key in other):
        value, theirs = one[key], matchable(other[key])
        if value == other[key] and matchable(value) == theirs:  # to Python, True equals 1
            both[key] = value
        elif items := [item for item in _items(value) if matchable([item]) & theirs]:
            both[key] = items
    return both


def inheriting_metadata[D: Distilled](records: Iterable[D], turns: Iterable[Recallable]) -> list[D]:
    """Each with what its source turns share, if all of those are among `turns`."""
    by_turn = {turn.id: turn.metadata for turn in turns}
    return [
        replace(record, metadata=shared(by_turn[source.turn_id] for source in record.sources))
        if record.sources and all(source.turn_id in by_turn for source in record.sources)
        else record
        for record in records
    ]


def matches(metadata: Metadata | None, where: Mapping[str, Any]) -> bool:
    return all(matchable((metadata or {}).get(key)) & matchable(where[key]) for key in where)


def matchable(value: Any) -> set[str]:
    """A plain value, or a list's plain items, as text that tells 1 from "1" and from true."""
    return {
        json.dumps(int(item) if isinstance(item, float) and item.is_integer() else item)
        for item in _items(value)
        if isinstance(item, str | int | float)
    }


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
