"""`standing`: what goes into every prompt. No query and no mode has any say in its bytes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from slowwave.blocks import CLOSING, STANDING_OPENING
from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.language.cues import HEALTH_OR_SAFETY
from slowwave_worker.language.quoting import quoted
from slowwave_worker.language.text import terms
from slowwave_worker.language.tokens import count_tokens
from slowwave_worker.recall.classifiers import Classifier
from slowwave_worker.recall.later import said_later
from slowwave_worker.recall.lines import whose
from slowwave_worker.storage.search import StoredPassage, vectors_of

SEPARATOR = "\n"  # between `standing` and `recalled`, in `context`
FRAME_TOKENS = count_tokens(STANDING_OPENING + CLOSING + SEPARATOR)
IDENTITY_TOKENS, STYLE_TOKENS = 300, 200
NAME_CHARS, QUOTE_CHARS = 40, 200

CANDIDATES = 16  # for each of the two, which is more than its tokens can hold
LEAST_SCORE = 0.5
# In any language, a fact that has one value at a time is most often a name, a home or a job.
LEAST_SCORE_IF_EXCLUSIVE = 0.3


class Entries(NamedTuple):
    """What belongs in `standing`, each kind in the order in which it is given room."""

    constraints: list[Statement]
    style: list[Statement]  # how the user wants to be answered
    pinned: list[Record]
    identity: list[Statement]
    vectors: dict[str, Floats]  # by id


@dataclass(frozen=True)
class Standing:
    ids: tuple[str, ...]  # of the records in it, in order
    text: str
    tokens: int

    def followed_by(self, recalled: str) -> str:
        return SEPARATOR.join(filter(None, (self.text, recalled)))


def directions(classifier: Classifier) -> list[tuple[str, Floats]]:
    """The classifier is linear, so the store can find its best entries as it would a query's."""
    style, identity = classifier.directions["style"], classifier.directions["identity"]
    return [("preference", style), ("fact", style), ("fact", identity)]


def choose(
    found: Sequence[tuple[Record, StoredPassage]],
    classifier: Classifier,
    own_key: str,
    now: datetime,
) -> Entries:
    records = [record for record, _ in found if not record.is_outdated(now)]
    rows = vectors_of([passage for _, passage in found], len(classifier.directions["style"]))
    vectors = {record.id: row for (record, _), row in zip(found, rows, strict=True)}
    statements = only(Statement, records)
    lasting = [s for s in statements if s.kind != "constraint" and not (s.pinned or s.temporary)]
    fields = sorted((s for s in lasting if s.is_own_field and not s.negated), key=_single_first)
    lasting = [s for s in lasting if not s.is_own_field]
    scores = {s.id: classifier.scores(vectors[s.id]) for s in lasting}

    def surest(label: str, candidates: Iterable[Statement]) -> list[Statement]:
        return sorted(candidates, key=lambda s: (-scores[s.id][label], s.id))

    def in_order(record: Record) -> tuple[object, ...]:
        """What is included never takes the room of the user's own, unless for safety."""
        is_less_vital, *rest = _safety_first(record)
        return is_less_vital, record.owner.key != own_key, *rest

    def is_identity(statement: Statement) -> bool:
        least = LEAST_SCORE_IF_EXCLUSIVE if statement.exclusive else LEAST_SCORE
        return statement.kind == "fact" and scores[statement.id]["identity"] >= least

    return Entries(
        sorted((s for s in statements if s.kind == "constraint"), key=in_order),
        surest("style", (s for s in lasting if scores[s.id]["style"] >= LEAST_SCORE)),
        sorted((r for r in records if r.pinned and r.kind != "constraint"), key=in_order),
        [*fields, *surest("identity", filter(is_identity, lasting))],
        vectors,
    )


def write(entries: Entries, policy: Policy, max_tokens: int | None, user_id: str) -> Standing:
    least_budget = min(budget.tokens for budget in policy.modes.values())
    budget = min(least_budget, max_tokens or least_budget)
    cap = min(budget - FRAME_TOKENS, int(budget * policy.constraint_share))
    sections: list[tuple[str, Sequence[Record], int]] = [
        ("Constraints:\n", entries.constraints, cap),
        ("How to answer:\n", entries.style, STYLE_TOKENS),
        ("Pinned:\n", entries.pinned, cap),
        ("About the user:\n", entries.identity, IDENTITY_TOKENS),
    ]
    ids: list[str] = []
    body = ""
    for heading, records, most in sections:
        room = min(most, cap - count_tokens(body)) - count_tokens(heading)
        if lines := _lines_that_fit((r for r in records if r.id not in ids), room, user_id):
            ids += lines
            body += heading + "".join(lines.values())
    if not ids:
        return Standing((), "", 0)
    text = STANDING_OPENING + body + CLOSING
    return Standing(tuple(ids), text, FRAME_TOKENS + count_tokens(body))


def _lines_that_fit(records: Iterable[Record], room: int, user_id: str) -> dict[str, str]:
    """By id. None is cut short: half of a constraint may say the opposite."""
    fitted: list[tuple[Record, str]] = []
    for record in records:
        if (cost := count_tokens(line := _line(record, user_id))) <= room:
            fitted.append((record, line))
            room -= cost
    lines = {record.id: line for record, line in fitted}
    for record, bare in fitted:  # a quote never takes the room of another constraint
        if quote := _translated_from(record):
            line = _line(record, user_id, f" (said as: {quoted(quote)})")
            if (cost := count_tokens(line) - count_tokens(bare)) <= room:
                lines[record.id] = line
                room -= cost
    return lines


def _single_first(statement: Statement) -> tuple[bool, float, str]:
    return not statement.exclusive, -statement.at.timestamp(), statement.id


def _safety_first(record: Record) -> tuple[bool, bool, float, str]:
    return not _is_vital(record), not record.pinned, -record.at.timestamp(), record.id


def _is_vital(record: Record) -> bool:
    attribute = record.attribute if isinstance(record, Statement) else ""
    return bool(HEALTH_OR_SAFETY.search(f"{attribute} {record.text}"))


def _line(record: Record, user_id: str, said_as: str = "") -> str:
    label = ["undated" if record.undated else str(record.at.date()), *whose(record, user_id)]
    if record.speaker != UNNAMED_USER:
        relation = "from" if isinstance(record, Turn) else "about"
        label.append(f"{relation} {quoted(record.speaker[:NAME_CHARS])}")
    if isinstance(record, Statement) and record.ends:
        label.append(f"until {record.ends.date()}")
    return f"- [{', '.join(label)}] {quoted(record.text)}{said_as}{said_later(record)}\n"


def _translated_from(record: Record) -> str | None:
    """The quote of a constraint on health, if that seems to be in other words. A model that
    translates can mistake one food for another."""
    if not (isinstance(record, Statement) and record.kind == "constraint" and _is_vital(record)):
        return None
    quote = next((s.quote for s in record.sources if s.wording == record.text and s.quote), "")
    if len(quote) > QUOTE_CHARS or not (said := terms(quote)):
        return None
    lacks_the_value = (record.value or "").casefold() not in quote.casefold()
    return quote if lacks_the_value or said.isdisjoint(terms(record.text)) else None
