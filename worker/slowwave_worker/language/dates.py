"""Turns English date words into calendar days, counted from the day they were said."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from slowwave_worker.language.text import sentences

MAX_PERIODS = 8
MAX_SEARCHED_CHARS = 64_000


class Period(NamedTuple):
    """A run of days, both ends included."""

    first: date
    last: date

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"

    def in_words(self) -> str:
        """As briefly as a person would write it: "9-10 Sep 2023", "Jun 2023", "2022"."""
        first, last = self
        start, end = (f"{MONTHS[day.month - 1].title()} {day.year}" for day in self)
        if first.day == 1 and last.day == calendar.monthrange(last.year, last.month)[1]:
            if first.year == last.year and (first.month, last.month) == (1, 12):
                return str(first.year)
            return start if start == end else f"{start} to {end}"
        if first == last:
            return f"{first.day} {start}"
        if start == end:
            return f"{first.day}-{last.day} {end}"
        return f"{first.day} {start} to {last.day} {end}"

    def days_from(self, other: Period) -> int:
        """The gap between two periods: zero when they overlap."""
        return max(0, (self.first - other.last).days, (other.first - self.last).days)


MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
COUNTS = {word: number for number, word in enumerate(NUMBER_WORDS.split(), 1)}
COUNTS |= {"a": 1, "an": 1, "a couple": 2, "couple": 2, "a few": 3, "few": 3, "several": 4}
VAGUE_COUNTS = {"couple": (2, 3), "few": (2, 5), "several": (3, 7)}
NAMED_DAYS = {
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
}
STEPS = {"last": -1, "past": -1, "this past": -1, "this": 0, "next": 1}

MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
DAYS = rf"{DAY}(?:(?: ?[-–] ?| to )(?P<last_day>\d\d?)(?:st|nd|rd|th)?)?"
YEAR = r"(?P<year>(?:19|20)\d\d)"
COUNT = rf"(?<![\w.,-])(?<!ty )(?<!half )(?P<count>\d{{1,3}}|{'|'.join(COUNTS)})(?: of)?"
UNIT = r"(?P<unit>day|weekend|week|month|year)s?"
STEP = rf"(?P<step>{'|'.join(STEPS)})"

MAY_NAME_A_DATE = re.compile(
    rf"{YEAR}|day|night|morning|afternoon|evening|tomorrow|week|month|year|\b{MONTH}\b"
)
CONJUNCTION = re.compile(r" (?:and|but) (?=(?:i |we )?(?:will|am going)|i['’]ll)")
TENSES = re.compile(
    r"""\b(?P<unsure>(?:was|were|had)[ ](?:going[ ]to|planning|planned|booked|scheduled|due|meant
        |supposed)|would|every|each|usually)\b
      | \b(?P<arranged>(?:book|schedul|reschedul|reserv|arrang|plann|postpon)ed
        (?=.*\b(?:for|to|until|from)[ ](?:the[ ])?$))
      | (?P<future>\b(?:will|going[ ]to|gonna|plan(?:s|ning)?|upcoming|due|hop(?:e|ing)[ ]to)\b
        |['’]ll\b)
      | \b(?<!be[ ])(?<!get[ ])(?<!getting[ ])(?<!is[ ])(?<!am[ ])(?<!are[ ])
        (?<!['’]m[ ])(?<!['’]re[ ])
        (?P<past>\w{2,}[^e\W]ed|was|were|did|had|went|got|saw|met|took|made|bought|since|born|left
        |came|began|sold|won|lost|ran|flew|gave|found|been|told|said|sent|wrote|broke|spent|died)\b
      | (?P<present>\b(?:is|are|am|starts?|begins?|ends?|leaves?|have|has)\b|['’](?:m|re)\b)""",
    re.VERBOSE,
)
DIRECTIONS = {"past": -1, "unsure": 0, "future": 1, "arranged": 1, "present": 1}
CLAUSE_START = re.compile(r"[,;]|\b(?:who|which|that|but|because|when|and)\b")
TENSE_REACH_CHARS = 200


def _day(day: date) -> Period:
    return Period(day, day)


def _shifted(today: date, unit: str, by: int) -> Period:
    """The whole day, week, weekend, month or year that lies `by` of them from today's."""
    monday = today + timedelta(days=7 * by - today.weekday())
    match unit:
        case "day":
            return _day(today + timedelta(by))
        case "week" | "weekend":
            return Period(monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6))
        case "month":
            year, month = divmod(today.year * 12 + today.month - 1 + by, 12)
            days = calendar.monthrange(year, month + 1)[1]
            return Period(date(year, month + 1, 1), date(year, month + 1, days))
    return Period(date(today.year + by, 1, 1), date(today.year + by, 12, 31))


def _count(found: dict[str, str]) -> int:
    return COUNTS.get(found["count"]) or int(found["count"])


def _ago(found: dict[str, str], today: date, _: int) -> Period:
    least, most = VAGUE_COUNTS.get(found["count"].removeprefix("a "), (_count(found),) * 2)
    unit = found["unit"]
    return Period(_shifted(today, unit, -most).first, _shifted(today, unit, -least).last)


def _calendar_date(found: dict[str, str], today: date, tense: int) -> Period | None:
    name = found["month"]
    month = int(name) if name.isdigit() else MONTHS.index(name[:3]) + 1
    step = STEPS.get(found.get("step", ""))

    def in_year(year: int) -> Period:
        start = date(year, month, int(found.get("day", 1)))
        if "day" not in found:
            return _shifted(start, "month", 0)
        return Period(start, max(start, start.replace(day=int(found.get("last_day", start.day)))))

    if "year" in found:
        return in_year(int(found["year"]))
    period, tense = in_year(today.year), tense if step is None else step
    if step is None and not tense and month != today.month:
        return None
    if tense < 0 and (period.last >= today if step else period.first > today):
        return in_year(today.year - 1)
    if tense > 0 and (period.first <= today if step else period.last < today):
        return in_year(today.year + 1)
    return period


def _weekday(found: dict[str, str], today: date, tense: int) -> Period | None:
    ahead = WEEKDAYS.index(found["weekday"]) - today.weekday()
    direction = STEPS.get(found.get("step", "")) or tense
    if not direction:
        return None
    return _day(today + direction * timedelta((direction * ahead) % 7 or 7))


def _so_far(found: dict[str, str], today: date, _: int) -> Period:
    days = {"day": 1, "month": 31, "year": 366}.get(found["unit"], 7)
    return Period(today - timedelta(days * (_count(found) if "count" in found else 1)), today)


Reader = Callable[[dict[str, str], date, int], Period | None]

# The most specific come first: the words that one form takes are not offered to the next.
FORMS: list[tuple[str, Reader]] = [
    (rf"{YEAR}[-/](?P<month>\d\d)[-/](?P<day>\d\d)", _calendar_date),
    (rf"{DAYS} (?:of )?{MONTH}(?:,? {YEAR})?", _calendar_date),
    (rf"{MONTH}\.? {DAYS}(?:, ?| ){YEAR}", _calendar_date),
    (rf"{MONTH}\.? {DAYS}", _calendar_date),
    (rf"{MONTH},? (?:of )?{YEAR}", _calendar_date),
    (rf"(?:{STEP}|in|during|since|from|of|until|early|late|mid)[ -]{MONTH}", _calendar_date),
    (rf"(?:in|during|since|of) {YEAR}", lambda f, *_: _shifted(date(int(f["year"]), 1, 1), "", 0)),
    (rf"{COUNT} {UNIT} ago", _ago),
    (
        rf"in {COUNT} {UNIT}",
        lambda f, today, tense: _shifted(today, f["unit"], _count(f)) if tense > 0 else None,
    ),
    (rf"the (?:last|past) (?:{COUNT} )?{UNIT}(?! of)", _so_far),
    (rf"{STEP} {UNIT}(?! of)", lambda f, today, _: _shifted(today, f["unit"], STEPS[f["step"]])),
    (
        rf"(?P<name>{'|'.join(NAMED_DAYS)})",
        lambda f, today, _: _shifted(today, "day", NAMED_DAYS[f["name"]]),
    ),
    (rf"(?<!every )(?<!each )(?:{STEP} )?(?P<weekday>{'|'.join(WEEKDAYS)})", _weekday),
]
READERS = [(re.compile(rf"\b{form}\b"), read) for form, read in FORMS]


def _worth_searching(text: str) -> Iterator[str]:
    """The sentences that may name a date, up to a limit, as each is searched for every form."""
    room = MAX_SEARCHED_CHARS
    for sentence in filter(MAY_NAME_A_DATE.search, sentences(CONJUNCTION.sub("\n", text.lower()))):
        if len(sentence) <= room:
            room -= len(sentence)
            yield sentence


def _tense(sentence: str, words: re.Match[str], assume_past: bool) -> int:
    """Which way the date words point: as the nearest verb does. Zero if that is unsure."""
    before = sentence[max(0, words.start() - TENSE_REACH_CHARS) : words.start()]
    after = sentence[words.end() : words.end() + TENSE_REACH_CHARS]
    if words[0].startswith("since"):
        return -1
    preposition = "".join(re.findall(r"^(?:from|until) ", words[0]))
    clause = CLAUSE_START.split(before)[-1] + preposition
    verbs = [*TENSES.finditer(clause)][::-1] or [*TENSES.finditer(before)][::-1]
    tenses = [verb.lastgroup for verb in verbs or TENSES.finditer(after)]
    if assume_past:
        return 1 if "future" in tenses else -1
    return DIRECTIONS[tenses[0]] if tenses and tenses[0] else 0


def periods(text: str, today: date, *, assume_past: bool = False) -> tuple[Period, ...]:
    """The days that a text names. A bare "Friday" or "April" needs a tense to say which."""
    found: dict[Period, None] = {}
    for sentence in _worth_searching(text):
        for pattern, read in READERS:
            for match in pattern.finditer(sentence):
                parts = {name: part for name, part in match.groupdict().items() if part}
                with suppress(ValueError):  # "30 February"
                    if period := read(parts, today, _tense(sentence, match, assume_past)):
                        found[period] = None
                if len(found) >= MAX_PERIODS:
                    break
            sentence = pattern.sub(" ", sentence)
        if len(found) >= MAX_PERIODS:
            break
    return tuple(found)[:MAX_PERIODS]
