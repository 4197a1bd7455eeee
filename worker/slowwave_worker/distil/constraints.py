"""Finds the constraints among statements that come with no kind, as another service's do."""

import re
from datetime import UTC, datetime

from slowwave import limits
from slowwave_worker.distil.reading import read
from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.statement import Statement
from slowwave_worker.language.text import NEGATION

ALLERGY = re.compile(
    r"all?[eé]rg(?!ist)|anaphyla|intoleran|аллерг|过敏|過敏|アレルギー|알레르기", re.IGNORECASE
)
BETWEEN_CLAUSES = re.compile(r"[,;.]| (?:and|but|because|due to|as|since) ")
OPENING_NAME = re.compile(r"[A-ZÀ-Þ]\w*(?: [A-ZÀ-Þ]\w*)*")
ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def is_constraint(text: str) -> bool:
    """As the rules would read it. An allergy that is not denied is one, however it is worded."""
    text = text[: limits.STATEMENT_CHARS]
    if allergy := ALLERGY.search(text):
        return not NEGATION.search(BETWEEN_CLAUSES.split(text[: allergy.start()])[-1])
    name = OPENING_NAME.match(text)  # Zep calls the user by name
    subjects = [UNNAMED_USER, name[0]] if name else [UNNAMED_USER]
    drafts = (read(_about(subject, text), text) for subject in subjects)
    return any(draft and draft.kind == "constraint" for draft in drafts)


def _about(subject: str, text: str) -> Statement:
    return Statement(
        id="", tenant="", user_id="", kind="fact", type="general", tier="semantic",
        subject=subject, text=text, at=ANY_TIME,
    )  # fmt: skip
