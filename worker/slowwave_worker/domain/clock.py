"""The time is always handed in, so that tests can move it."""

from collections.abc import Callable
from datetime import datetime, timedelta

from slowwave_worker.errors import Invalid

Clock = Callable[[], datetime]

LONGEST_SKEW = timedelta(days=1)


def refuse_future(field: str, at: datetime | None, now: datetime) -> None:
    if at and at > now + LONGEST_SKEW:
        raise Invalid(field, "is more than a day ahead")
