"""Finds the constraints among statements that come with no kind, as another service's do."""

import re

from slowwave_worker.distil.reading import drafts_of, wordings_of
from slowwave_worker.distil.rules.phrasings import CONSTRAINTS
from slowwave_worker.domain.statement import Statement
from slowwave_worker.language.text import NEGATION

ALLERGY = re.compile(
    r"all?[eé]rg(?!ist)|anaphyla|intoleran|unverträglich|аллерг|过敏|過敏|不耐[受症]|アレルギー"
    r"|알레르기",
    re.IGNORECASE,
)
BETWEEN_CLAUSES = re.compile(r"[,;:.!?(–—]| (?:-|and|but|except|because|due to|as|since) ")
OPENING_NAME = re.compile(r"[A-ZÀ-Þ]\w*(?: [A-ZÀ-Þ]\w*)*")


def names_an_allergy(text: str) -> bool:
    """Without denying it."""
    return any(
        (allergy := ALLERGY.search(clause)) and not NEGATION.search(clause[: allergy.start()])
        for clause in BETWEEN_CLAUSES.split(text)
    )


def is_constraint(statement: Statement) -> bool:
    """As the rules would read it. An allergy that is not denied is one, however it is worded."""
    if names_an_allergy(text := statement.text):
        return True
    name = OPENING_NAME.match(text)  # Zep calls the user by name
    subjects = [statement.speaker, name[0]] if name else [statement.speaker]
    wordings = wordings_of(text, *subjects)
    found = (draft for wording in wordings for draft in drafts_of(statement, wording, CONSTRAINTS))
    return any(draft.kind == "constraint" for draft in found)
