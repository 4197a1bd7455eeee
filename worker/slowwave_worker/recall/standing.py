"""`standing`: what goes into every prompt. No query and no mode has any say in its bytes."""

from collections.abc import Iterable
from dataclasses import dataclass

from slowwave.blocks import CLOSING, STANDING_OPENING
from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Statement
from slowwave_worker.language.cues import HEALTH_OR_SAFETY
from slowwave_worker.language.quoting import quoted
from slowwave_worker.language.text import count_tokens

HEADING = "Constraints:\n"
SEPARATOR = "\n"  # between `standing` and `recalled`, in `context`
FRAME_TOKENS = count_tokens(STANDING_OPENING + CLOSING + SEPARATOR)
NAME_CHARS = 40


@dataclass(frozen=True)
class Standing:
    ids: tuple[str, ...]  # of the records in it, in order
    text: str
    tokens: int

    def followed_by(self, recalled: str) -> str:
        return SEPARATOR.join(filter(None, (self.text, recalled)))


def write(constraints: Iterable[Record], policy: Policy, max_tokens: int | None) -> Standing:
    least_budget = min(budget.tokens for budget in policy.modes.values())
    budget = min(least_budget, max_tokens or least_budget)
    room = min(budget - FRAME_TOKENS, int(budget * policy.constraint_share))
    ids, body = [], HEADING
    for record in sorted(constraints, key=_safety_first):
        # A constraint is never cut short: half of one may say the opposite.
        if count_tokens(body + (line := _line(record))) <= room:
            ids.append(record.id)
            body += line
    if not ids:
        return Standing((), "", 0)
    return Standing(
        tuple(ids), STANDING_OPENING + body + CLOSING, FRAME_TOKENS + count_tokens(body)
    )


def _safety_first(record: Record) -> tuple[bool, bool, float, str]:
    attribute = record.attribute if isinstance(record, Statement) else ""
    is_vital = HEALTH_OR_SAFETY.search(f"{attribute} {record.text}")
    return not is_vital, not record.pinned, -record.at.timestamp(), record.id


def _line(record: Record) -> str:
    label = ["undated" if record.undated else str(record.at.date())]
    if record.speaker != UNNAMED_USER:
        label.append(f"about {quoted(record.speaker[:NAME_CHARS])}")
    if isinstance(record, Statement) and record.ends:
        label.append(f"until {record.ends.date()}")
    return f"- [{', '.join(label)}] {quoted(record.text)}\n"
