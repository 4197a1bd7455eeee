"""Which statements are worth putting to a model as a pair, and what its verdict may change."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from slowwave_worker.domain.entities import Directory, Identity
from slowwave_worker.domain.record import last_turn_id
from slowwave_worker.domain.ruling import Ruling, Verdict
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.supersession import gist
from slowwave_worker.language.text import differ_in_detail, terms

# An update need not be worded like what it updates: with the default embedder, "Sold the car" and
# "Drives a Honda" have a similarity of 0.2. So signs of a change count as well.
LEAST_LIKELIHOOD = 0.3
SIGN_OF_CHANGE = 0.15


class Pair(NamedTuple):
    earlier: Statement
    later: Statement
    likelihood: float
    namesakes: tuple[Identity, Identity] | None = None  # the question is whether these are one

    @property
    def ids(self) -> tuple[str, str]:
        return self.earlier.id, self.later.id


def _order(statement: Statement) -> tuple[bool, datetime, str]:
    return not statement.undated, statement.said_at, last_turn_id(statement)


def _is_open(earlier: Statement, later: Statement) -> bool:
    """A ruling is made once, even if it is undone. One turn does not contradict itself."""
    ruled = any(r.other_id in (earlier.id, later.id) for r in (*earlier.rulings, *later.rulings))
    turns = {source.turn_id for source in earlier.sources}
    apart = earlier.id != later.id and not any(s.turn_id in turns for s in later.sources)
    return apart and not ruled and earlier.space == later.space


def _share_a_subject(one: Statement, other: Statement, directory: Directory) -> bool:
    """A model may make either "the user" or "Anna" the subject of where Anna lives."""
    if one.speaker.casefold() == other.speaker.casefold():
        return True
    subjects = [directory.called(each.speaker, each) for each in (one, other)]
    return subjects[0] in directory.named_by(other) or subjects[1] in directory.named_by(one)


def as_pair(
    one: Statement, other: Statement, similarity: float, directory: Directory
) -> Pair | None:
    """The two, if the later might end or repeat the earlier."""
    earlier, later = sorted((one, other), key=_order)
    is_event = earlier.kind == "note" and bool(earlier.happened)  # it stays true that it happened
    is_a_persons = not later.sources or any(source.by_user for source in later.sources)
    may_end = not later.temporary and not is_event and (is_a_persons or earlier.kind == "note")
    if not (may_end and _is_open(earlier, later) and _share_a_subject(earlier, later, directory)):
        return None
    signs = [
        later.negated != earlier.negated,
        earlier.kind == "constraint" and later.kind != "constraint",
        earlier.exclusive and later.exclusive,
    ]
    likelihood = similarity + SIGN_OF_CHANGE * sum(signs)
    return Pair(earlier, later, likelihood) if likelihood >= LEAST_LIKELIHOOD else None


def namesakes(statement: Statement, directory: Directory) -> Iterator[Pair]:
    """Pairs for the entities that this statement is the first to name, and that may not be new."""
    for own in directory.named_by(statement):
        for other in directory.namesakes(own) if _introduction(own).id == statement.id else ():
            first, second = sorted((own, other), key=lambda each: _order(_introduction(each)))
            earlier, later = _introduction(first), _introduction(second)
            # A bare "Anna" could be either of two, and nothing says which.
            if len(own.names) > 1 and len(other.names) > 1 and _is_open(earlier, later):
                yield Pair(earlier, later, 1, (first, second))


def _introduction(identity: Identity) -> Statement:
    return min(identity.statements.values(), key=lambda statement: (statement.at, statement.id))


def is_allowed(verdict: Verdict, earlier: Statement, later: Statement) -> bool:
    """What a wrong verdict must not be able to cost: a constraint, a pin or a detail."""
    if verdict == "same_entity":
        return True
    is_constraint = earlier.kind == "constraint"
    if verdict == "repeated":
        demotes = earlier.kind != later.kind and (is_constraint or later.kind == "note")
        loses_detail = differ_in_detail(earlier.text, later.text) or (
            is_constraint and not gist(earlier) <= terms(later.text)
        )
        return not (earlier.pinned or demotes or loses_detail or earlier.negated != later.negated)
    # One more allergy does not end the last.
    adds_one = later.kind == "constraint" and later.negated == earlier.negated
    return not (is_constraint and (adds_one or later.said_at <= earlier.said_at))


def with_ruling(earlier: Statement, verdict: Verdict, later: Statement, now: datetime) -> Statement:
    return replace(earlier, rulings=(*earlier.rulings, Ruling(verdict, later.id, now)))


def with_rulings_undone(statement: Statement) -> Statement:
    return replace(statement, rulings=tuple(replace(r, undone=True) for r in statement.rulings))


def likeliest(pairs: Sequence[Pair], most: int) -> list[Pair]:
    ranked = sorted(pairs, key=lambda pair: pair.likelihood, reverse=True)
    return list({(pair.ids, bool(pair.namesakes)): pair for pair in ranked}.values())[:most]
