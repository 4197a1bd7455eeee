"""A scope, as a Qdrant condition and as a test of the points that are read by id."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from qdrant_client import models

from slowwave_worker.domain.scope import GROUP, Scope
from slowwave_worker.storage.qdrant import labels
from slowwave_worker.storage.qdrant.filters import any_of, having_ids
from slowwave_worker.storage.qdrant.labels import Label
from slowwave_worker.storage.qdrant.points import Payload, decode_record, partition_name
from slowwave_worker.storage.search import EVERY, Partition


@lru_cache(maxsize=1024)
def _partitions(
    owner_keys: tuple[str, ...], partitions: tuple[Partition, ...], sides: tuple[bool, ...]
) -> tuple[frozenset[str], Any]:
    """Their names, and the condition that finds them."""
    names = [
        partition_name(owner_key, partition, in_a_space=side)
        for owner_key in owner_keys
        for partition in partitions
        for side in sides
    ]
    return frozenset(names), any_of("partition", names)


def belonging_to(owner_keys: Iterable[str]) -> Any:
    """Finds all that these owners have."""
    _, condition = _partitions.__wrapped__(tuple(owner_keys), EVERY, (False, True))
    return condition


def _required_labels(scope: Scope) -> Iterator[list[Label]]:
    """A point needs one from each list."""
    if scope.spaces and any(scope.spaces):
        yield [*map(labels.in_space, scope.spaces)]
    for key, values in scope.where.items():
        yield [*labels.with_metadata(key, values), labels.of_kind("constraint")]
    if scope.is_personal and scope.speaker:
        yield [*map(labels.concerning, (scope.speaker, GROUP))]


class Scoping:
    """Both forms are made from the same partitions and labels, so they cannot disagree."""

    def __init__(self, scope: Scope, hidden_ids: frozenset[str] = frozenset()) -> None:
        self._scope = scope
        self._owner_keys, self.hidden_ids = scope.owner_keys, hidden_ids
        spaces = scope.spaces
        self._sides = (False, True) if spaces is None else tuple({*map(bool, spaces)})
        self._names, _ = _partitions(self._owner_keys, EVERY, self._sides)
        self._required = [set(self._hashed(wanted)) for wanted in _required_labels(scope)]
        self.fields = ["partition", "labels"] if self._required else ["partition"]

    def _hashed(self, wanted: Iterable[Label]) -> list[int]:
        wanted = list(wanted)
        return [label for key in self._owner_keys for label in labels.hashed(key, wanted)]

    def labelled(self, wanted: Iterable[Label]) -> Any:
        return any_of("labels", self._hashed(wanted))

    def condition(self, partitions: tuple[Partition, ...]) -> Any:
        _, in_partitions = _partitions(self._owner_keys, partitions, self._sides)
        if not (self._required or self.hidden_ids):
            return in_partitions
        return models.Filter(
            must=[in_partitions, *(any_of("labels", list(each)) for each in self._required)],
            must_not=[having_ids(list(self.hidden_ids))] if self.hidden_ids else None,
        )

    def admits(self, id: str, payload: Payload) -> bool:
        """`payload` has `fields`."""
        if payload["partition"] not in self._names or id in self.hidden_ids:
            return False
        return not any(one_of.isdisjoint(payload["labels"]) for one_of in self._required)

    def decode(self, encoded: str) -> Any:
        """An admitted record, as the scope sees it."""
        record = decode_record(encoded)
        return self._scope.without_other_words(record) if self._scope.where else record
