"""Cutting a stream into lists, without reading ahead of the one in hand."""

import math
from collections.abc import Callable, Iterable, Iterator


def batched[T](
    items: Iterable[T],
    count: float = math.inf,
    *,
    size: float = math.inf,
    size_of: Callable[[T], int] = lambda _: 0,
) -> Iterator[list[T]]:
    """A batch ends once it has `count` items, or their sizes have reached `size`."""
    batch, filled = list[T](), 0
    for item in items:
        batch.append(item)
        filled += size_of(item)
        if len(batch) >= count or filled >= size:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch
