"""A segment: a session's turns that are distilled together. `distil/job.py` moves it along."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from msgspec import Struct

from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.rejection import Rejection
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn

BYTES_PER_TOKEN = 4
LONGEST_FILL = 1.5  # a short tail rides along, rather than costing a call of its own
TOOL_PATIENCE_S = 900
LIVE_WITHIN_S = 3600


class Waiting(NamedTuple):
    """An indexed turn that has not been distilled. It holds no text."""

    turn_id: str
    tokens: int
    arrived: float
    said: float  # 0 if undated
    tool_calls: int = 0
    is_tool_result: bool = False

    @classmethod
    def of(cls, turn: Turn) -> Waiting:
        tokens = len(turn.text.encode()) // BYTES_PER_TOKEN + 1
        said = 0.0 if turn.undated else turn.at.timestamp()
        return cls(turn.id, tokens, turn.arrived, said, turn.tool_calls, turn.role == "tool")


class Extraction(Struct, frozen=True, omit_defaults=True):
    """A distiller's answer, checked and ready to be stored."""

    distiller: str
    statements: tuple[Statement, ...] = ()
    episodes: tuple[Episode, ...] = ()
    cites: dict[str, tuple[str, ...]] = {}  # by a statement's id, the records that it builds on
    rejections: tuple[Rejection, ...] = ()
    skipped: bool = False  # it was all small talk, so the distiller was not asked


class Segment(Struct, frozen=True, omit_defaults=True):
    turns: tuple[Waiting, ...]
    state: Literal["ready", "extracting", "extracted"] = "ready"
    failures: int = 0
    user_id: str | None = None  # once its turns have been read
    space: str | None = None  # likewise
    shown: frozenset[str] = frozenset()  # the ids of every record that the distiller was shown
    extraction: Extraction | None = None


class Cut(NamedTuple):
    turns: Sequence[Waiting]
    due: float  # 0 for at once


def next_cut(waiting: Sequence[Waiting], policy: Policy, flushed: float) -> Cut:
    """A session's next segment, and when to distil it. Turns up to `flushed` wait for nothing."""
    tokens = accumulate(turn.tokens for turn in waiting)
    fills = [
        max(count / policy.segment_turns, size / policy.segment_tokens)
        for count, size in enumerate(tokens, 1)
    ]
    size = len(waiting)
    if fills[-1] > LONGEST_FILL:
        size = next(count for count, fill in enumerate(fills, 1) if fill >= 1)
    while size < len(waiting) and waiting[size].is_tool_result:
        size += 1
    turns = waiting[:size]

    if size < len(waiting) or turns[0].arrived <= flushed:
        return Cut(turns, 0)
    if _awaits_a_tool(turns):
        return Cut(turns, turns[-1].arrived + max(policy.idle_s, TOOL_PATIENCE_S))
    is_due = fills[-1] >= 1 and not policy.calls_a_model  # or else its tail may yet come
    return Cut(turns, 0 if is_due else turns[-1].arrived + policy.idle_s)


def due_turns(
    waiting: Sequence[Waiting], policy: Policy, flushed: float, now: float, most_cuts: int
) -> tuple[tuple[Waiting, ...], float | None]:
    """The turns of a session's next few cuts that are due, and when the cut after those is."""
    taken = 0
    for _ in range(most_cuts):
        if taken == len(waiting):
            break
        cut = next_cut(waiting[taken:], policy, flushed)
        if cut.due > now:
            return tuple(waiting[:taken]), cut.due
        taken += len(cut.turns)
    return tuple(waiting[:taken]), None


def _awaits_a_tool(turns: Sequence[Waiting]) -> bool:
    for results, turn in enumerate(reversed(turns)):
        if not turn.is_tool_result:
            return turn.tool_calls > results
    return False


def is_live(turn: Waiting) -> bool:
    """Whether it was published as it was said, rather than imported."""
    return turn.arrived - turn.said < LIVE_WITHIN_S


def priority(latest: Waiting) -> float:
    """Lowest goes first. Live sessions are negative, newest first; imports follow, oldest first."""
    return -latest.arrived if is_live(latest) else max(latest.said, 0)
