"""Recognises a chat history that is sent again without ids."""

from collections.abc import Sequence
from itertools import takewhile

from slowwave.requests import GENERATED_ID_PREFIX
from slowwave_worker.domain.record import Record

SHORTEST_HISTORY = 2


def opening(turns: Sequence[Record]) -> list[Record]:
    """The leading turns that the caller gave no ids, if there are enough to be a history."""
    run = list(takewhile(lambda turn: turn.sources[0].id.startswith(GENERATED_ID_PREFIX), turns))
    return run if len(run) >= SHORTEST_HISTORY else []


def repeated_run(stored: Sequence[int], sent: Sequence[int]) -> range:
    """Where `stored` holds the longest opening of `sent`; both are lists of fingerprints."""
    haystack, needle = ("".join(f"{mark:016x}," for mark in marks) for marks in (stored, sent))
    width = 17
    shortest, longest = 0, min(len(stored), len(sent))
    while shortest < longest:
        length = (shortest + longest + 1) // 2
        if needle[: length * width] in haystack:
            shortest = length
        else:
            longest = length - 1
    if shortest < SHORTEST_HISTORY:
        return range(0)
    start = haystack.find(needle[: shortest * width]) // width
    return range(start, start + shortest)
