"""What the rules make of a statement that a model or a person wrote."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from slowwave_worker.distil.drafts import StatementDraft
from slowwave_worker.distil.rules.distiller import RulesDistiller, statements_in
from slowwave_worker.distil.rules.phrasings import PHRASINGS, Phrasing
from slowwave_worker.domain.statement import SecondName, Statement
from slowwave_worker.domain.supersession import gist
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.text import terms

IRREGULAR_VERBS = {"is": "am", "has": "have", "does": "do", "doesn't": "don't", "was": "was"}


def drafts_of(
    statement: Statement, text: str, phrasings: Sequence[Phrasing] = PHRASINGS
) -> Iterator[StatementDraft]:
    said = Turn(
        **statement.owner._asdict(), id=statement.id, session_id="", message_id="", role="user",
        tier="working", text=text, at=statement.at,
    )  # fmt: skip
    return statements_in(said, phrasings)


def _in_first_person(text: str, subject: str) -> str:
    """As the subject would say "The user lives in Leeds", "Lives in Leeds" or "Ada's name is…"."""
    who = rf"(?:(?:the )?user|{re.escape(subject)})"
    if owned := re.match(rf"{who}['’]s (.*)", text, re.IGNORECASE):
        return f"My {owned[1]}"
    pattern = rf"(?:{who} )?((?:\w+ly |now |also |no longer )?)(\S+) (.*)"
    if not (said := re.match(pattern, text, re.IGNORECASE)):
        return text
    adverb, verb = said[1].lower(), said[2].lower()
    return f"I {adverb}{IRREGULAR_VERBS.get(verb, verb.removesuffix('s'))} {said[3]}"


def wordings_of(text: str, *subjects: str) -> list[str]:
    """The ways in which one of the subjects might have said it, the likeliest first."""
    as_theirs = (_in_first_person(text, subject) for subject in subjects)
    return list(dict.fromkeys([text, *as_theirs, f"I am {text}"]))


def read(statement: Statement, text: str) -> StatementDraft | None:
    """The first point that this wording of the statement makes about its subject."""
    wordings = wordings_of(text, statement.speaker)
    return next((draft for wording in wordings for draft in drafts_of(statement, wording)), None)


def _readings(statement: Statement) -> Iterator[StatementDraft]:
    yield from filter(None, [read(statement, statement.text)])
    own_words = terms(f"{statement.attribute or ''} {statement.text}")
    for quote in (source.quote for source in statement.sources[:1] if source.by_user):
        for draft in drafts_of(statement, quote):
            # "I live in Leeds, where I was born" also bears out a statement that is not about home.
            lead, _, rest = draft.text.partition(draft.value or draft.text)
            unread = terms(quote) - terms(f"{lead} {draft.value}")
            if not (rest.startswith(",") or unread & own_words):
                yield draft


def with_second_name(statement: Statement) -> Statement:
    """With the rules' name for its attribute, so that "home city" can meet "lives in"."""
    if statement.distiller == RulesDistiller.name and not statement.revisions:
        return statement
    names = (
        SecondName(draft.attribute, draft.exclusive)
        for draft in _readings(statement)
        if draft.attribute
        and draft.attribute != statement.attribute
        and (draft.negated, draft.kind == "note") == (statement.negated, statement.kind == "note")
        and terms(draft.value or "") & gist(statement)
    )
    return replace(statement, second_name=next(names, None) if statement.value else None)
