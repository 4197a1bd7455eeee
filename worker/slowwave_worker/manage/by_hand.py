"""What the rules make of text that a caller wrote: a new memory, or a correction."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from slowwave_worker.distil.reading import read, with_second_name
from slowwave_worker.distil.revise import revise
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.supersession import topics
from slowwave_worker.language import dates
from slowwave_worker.language.cues import cues
from slowwave_worker.language.text import differ_in_negation, terms
from slowwave_worker.storage.unit_of_work import UnitOfWork

CONTRAST = re.compile(r",? (?:and )?(?:(?<=, )not|(?<=and )not|rather than|instead of) .*")


def worded[R: Record](record: R, text: str) -> R:
    """The record with this text, and with what can be read from it."""
    triple: dict[str, Any] = _triple(record, text) if isinstance(record, Statement) else {}
    happened = dates.periods(text, record.at.date())
    return replace(record, text=text, cues=cues(text), happened=happened, **triple)


def _triple(old: Statement, text: str) -> dict[str, Any]:
    """What the new text says. Of the old triple, only what the text still bears out is kept."""
    names = [name.attribute for name in (old, with_second_name(old).second_name) if name]
    if draft := read(old, text):
        triple: dict[str, Any] = {"value": draft.value, "negated": draft.negated}
        if draft.attribute and draft.attribute in names:
            return triple | {"exclusive": old.exclusive or draft.exclusive}
        if draft.attribute or not old.attribute:
            return triple | {
                "attribute": draft.attribute,
                "exclusive": draft.exclusive,
                "replaces": (),
            }
    if value := _value_in_the_same_frame(old, CONTRAST.sub("", text)):
        return {"value": value}
    return {"attribute": None, "value": None, "negated": False, "exclusive": False, "replaces": ()}


def _value_in_the_same_frame(old: Statement, text: str) -> str | None:
    """From "Home city is Leeds." and "Home city is Lewes.", Lewes."""
    if not old.value or differ_in_negation(old.text, text):
        return None
    if terms(old.text) == terms(text):
        return old.value
    before, found, after = old.text.rstrip(".!").partition(old.value)
    frame = rf"{re.escape(before)}(.+?){re.escape(after)}[.!]?"
    same = re.fullmatch(frame, text, re.IGNORECASE) if found and (before or after) else None
    return same[1] if same else None


def revise_by_hand(
    work: UnitOfWork, before: Sequence[Statement], after: Sequence[Statement]
) -> list[Statement]:
    """As `revise`, with the rivals that no label finds, as format 1 had no second names."""
    ids = {statement.id for statement in after}
    contested = {(s.space, topic) for s in after if s.exclusive for topic in topics(s)}
    profile = work.current(work.stored.profile()) if contested else []
    unnamed = [
        entry
        for entry in map(with_second_name, (s for s in profile if not s.second_name))
        if entry.second_name and entry.id not in ids
        if any((entry.space, topic) in contested for topic in topics(entry))
    ]
    return revise(work, [*before, *unnamed], [*unnamed, *after])
