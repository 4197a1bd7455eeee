"""Reads the times in a file, and never guesses whether the day or the month comes first."""

import re
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from dateutil import parser, tz
from pydantic import TypeAdapter, ValidationError

from slowwave.fields import Time
from slowwave_api.imports.items import Stamp
from slowwave_worker.errors import Invalid

LONGEST_CHARS = 80
MONTHS = 12
YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]| ) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?![\d:])")
# JavaScript writes `GMT+0100 (Central European Time)`, and dateutil would reverse that sign.
ZONE_WORDS = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\([^()]*\)$")
NO_YEAR = datetime.min  # noqa: DTZ901 (what is taken from it fails the check on the year)

as_time: TypeAdapter[datetime] = TypeAdapter(Time)


def _shown(stamp: Stamp) -> str:
    return f"{stamp.field}: {str(stamp.value)[:LONGEST_CHARS]!r}"


def _year_last(stamp: Stamp) -> re.Match[str] | None:
    return YEAR_LAST.search(stamp.value[:LONGEST_CHARS]) if isinstance(stamp.value, str) else None


@dataclass
class DateOrder:
    """What a file's dates show of their order."""

    day_first: set[bool] = field(default_factory=set)
    ambiguous: str | None = None  # the first date that could be read either way

    def observe(self, position: str, stamp: Stamp | None) -> None:
        if stamp and (date := _year_last(stamp)):
            first, second = int(date[1]), int(date[3])
            if min(first, second) <= MONTHS < max(first, second):
                self.day_first.add(first > second)
            elif first != second and first <= MONTHS:
                self.ambiguous = self.ambiguous or f"{position}: {_shown(stamp)}"

    def is_day_first(self) -> bool:
        if self.ambiguous and len(self.day_first) != 1:
            others = "has dates of both kinds" if self.day_first else "does not show which"
            cause = f"may have the day or the month first, and the file {others}"
            raise Invalid(None, f"{self.ambiguous} {cause}: give --day-first or --month-first")
        return True in self.day_first


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    if name and offset_s is None:  # CST is in China and in Chicago
        raise ValueError(name)
    return None if offset_s is None else tz.tzoffset(name, offset_s)


def read_time(stamp: Stamp, day_first: bool) -> datetime:
    """As the API reads it, or else as people write it. Raises ValueError, naming the field."""
    try:
        return as_time.validate_python(stamp.value)
    except ValidationError:
        written = str(stamp.value).strip()
    try:
        if len(written) > LONGEST_CHARS or written.replace(".", "", 1).isdecimal():
            raise ValueError(written)
        moment = parser.parse(
            ZONE_WORDS.sub("", written),
            default=NO_YEAR,
            dayfirst=day_first and _year_last(stamp) is not None,
            tzinfos=_zone,
        )
        return as_time.validate_python(moment)
    except ValueError, ArithmeticError:
        example = "such as 2025-01-31 14:00 +01:00"
        raise ValueError(f"{_shown(stamp)} cannot be read as a date, {example}") from None
