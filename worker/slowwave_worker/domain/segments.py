"""When a session's waiting turns make a segment to distil."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from slowwave_worker.domain.policy import Policy


class Waiting(NamedTuple):
    """An indexed turn that has not been distilled."""

    turn_id: str
    session: str
    tokens: int
    arrived: float


class Segment(NamedTuple):
    turns: list[Waiting]
    due: float


def next_segments(waiting: Iterable[Waiting], policy: Policy, flushed: float) -> list[Segment]:
    """Each session's turns, cut into segments, soonest first. Those up to `flushed` are due."""
    sessions: dict[str, list[Waiting]] = defaultdict(list)
    for turn in waiting:
        sessions[turn.session].append(turn)
    segments = []
    for turns in sessions.values():
        while turns:
            size, full = _first_cut(turns, policy)
            cut, turns = turns[:size], turns[size:]
            ready = full or cut[0].arrived <= flushed
            segments.append(Segment(cut, cut[-1].arrived + (0 if ready else policy.idle_s)))
    return sorted(segments, key=lambda segment: segment.due)


def _first_cut(turns: list[Waiting], policy: Policy) -> tuple[int, bool]:
    def fill(count: int) -> float:
        tokens = sum(turn.tokens for turn in turns[:count])
        return max(count / policy.segment_turns, tokens / policy.segment_tokens)

    # A short tail rides along rather than costing a call of its own.
    if (whole := fill(len(turns))) <= 1.5:
        return len(turns), whole >= 1
    return next(count for count in range(1, len(turns) + 1) if fill(count) >= 1), True
