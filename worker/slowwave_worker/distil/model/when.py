"""Dates and figures in a model's statement: each needs words of its own in the chat."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date

from slowwave_worker.distil.model.answer import When
from slowwave_worker.distil.model.quotes import Quotable, folded
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language import dates
from slowwave_worker.language.dates import Period

# "Next year" ends within two years. Any further, and the words must give the year or the count.
FURTHEST_UNNAMED_DAYS = 2 * 366
DIGITS = re.compile(r"\d+(?:[.,]\d{3}(?!\d))*")
YEAR = re.compile(r"(?:19|20)\d\d")
SHORT_YEAR = re.compile(r"(?<!\w)['’](\d\d)\b")
MONTH_NAME = re.compile(rf"\b{dates.MONTH}\b", re.IGNORECASE)


def figures(text: str) -> set[str]:
    text = SHORT_YEAR.sub(r"\1 19\1 20\1", text)
    found = DIGITS.findall(unicodedata.normalize("NFKC", text))
    return {re.sub(r"[.,]", "", figure).lstrip("0") for figure in found} - {""}


def period_of(when: When, turn: Turn, quote: str) -> Period | None:
    """The days that a model's date stands for, unless the turn does not bear it out."""
    is_just_the_quote = folded(when.words) == folded(quote)
    if not Quotable(turn.text).find(when.words):
        return None
    given, today = _as_period(when), turn.at.date()
    names_its_year = given and str(given.first.year) in figures(when.words)
    if turn.undated:  # nothing to count from
        return given if names_its_year else None
    read = dates.periods(when.words, today)
    # "In April" can be either side of today, and the model has seen the tense.
    is_a_matter_of_tense = given and MONTH_NAME.search(when.words) and not YEAR.search(when.words)
    if read and not (is_a_matter_of_tense and given and given.first.month == read[0].first.month):
        return read[0]
    if not given or (is_just_the_quote and not read):
        return None
    distance = max(abs(day - today).days for day in given)
    return given if names_its_year or distance <= FURTHEST_UNNAMED_DAYS else None


def _as_period(when: When) -> Period | None:
    try:
        first, last = (
            date.fromisoformat(day[:10]) for day in (when.first, when.last or when.first)
        )
    except ValueError:
        return None
    return Period(first, last) if first <= last else None


def new_figures(text: str, shown: set[str]) -> set[str]:
    """Its figures that are not among those shown. "2k" gives 2,000."""
    return {figure for figure in figures(text) - shown if figure.removesuffix("000") not in shown}


def invents_a_date(text: str, today: date, unsaid: set[str], grounded: Sequence[Period]) -> bool:
    """Whether a text names a year or a day beyond the periods that its turn has words for."""
    years = {str(day.year) for period in grounded for day in period}
    if any(YEAR.fullmatch(figure) for figure in unsaid - years):
        return True

    def is_new(period: Period) -> bool:
        is_a_year = (period.last - period.first).days >= 364
        return not is_a_year and all(period.days_from(known) for known in grounded)

    # The text may leave open which June it means: it is new only if it is neither.
    readings = [dates.periods(text, today, assume_past=past) for past in (False, True)]
    return any(readings) and all(any(map(is_new, reading)) for reading in readings if reading)


def contradicts(text: str, quote: str) -> bool:
    """Whether the quote has figures, and the text has others in their place."""
    said = figures(quote)
    kept = {figure.rstrip("0") for figure in figures(text)}
    return bool(said) and kept.isdisjoint(figure.rstrip("0") for figure in said)
