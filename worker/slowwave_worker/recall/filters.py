"""A recall's `kinds`, `tiers`, `since` and `until`: as searches, and as a test of records."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from slowwave.fields import Kind
from slowwave.requests import Recall
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import PROFILE_KINDS, Record
from slowwave_worker.recall.query import Query
from slowwave_worker.storage.qdrant.points import DENSE, SPARSE, Shelf, of_kind
from slowwave_worker.storage.qdrant.repository import Search

DISTILLED: tuple[Kind, ...] = ("episode", "note", *PROFILE_KINDS)
HITS: dict[Shelf, int] = {"said": 128, "replied": 48, "distilled": 24}
PERIOD_HITS = 48
PERIOD_SLACK = timedelta(days=3)
DAY = timedelta(days=1)


class Days(NamedTuple):
    first: date | None
    last: date | None

    def within(self, first: date | None, last: date | None) -> "Days":
        return Days(
            max(filter(None, (self.first, first)), default=None),
            min(filter(None, (self.last, last)), default=None),
        )


@dataclass(frozen=True)
class Filters:
    request: Recall
    policy: Policy
    now: datetime

    def admits(self, record: Record) -> bool:
        kinds, tiers = self.request.kinds, self.request.tiers
        since, until = self.request.since, self.request.until
        if kinds and record.kind not in kinds:
            return False
        if tiers and lifecycle.advance(record, self.policy, self.now).tier not in tiers:
            return False
        if not (since or until):
            return True
        times = [source.at for source in record.sources] or [record.at]
        return any((since or at) <= at <= (until or at) for at in times)

    def searches(self, query: Query, limit: int) -> list[Search]:
        """Searches that cover what `admits` lets through. Days are widened by any offset."""
        request = self.request
        tiers = set(request.tiers or self.policy.tier_weights)
        days = Days(
            request.since and request.since.date() - DAY,
            request.until and request.until.date() + DAY,
        )
        kinds = [
            kind
            for kind in DISTILLED
            if kind in (request.kinds or DISTILLED)
            and ("semantic" in tiers or ("episodic" in tiers and kind not in PROFILE_KINDS))
        ]
        if query.wants_profile:
            kinds = [kind for kind in kinds if kind in PROFILE_KINDS]
        scopes: list[tuple[Shelf, Days, list[tuple[str, ...]]]] = []
        if "turn" in (request.kinds or ["turn"]) and tiers & {"working", "episodic"}:
            edge = (self.now - timedelta(hours=self.policy.working_hours)).date()
            recent = days if "episodic" in tiers else days.within(edge - DAY, None)
            scopes += [("said", recent, []), ("replied", recent, [])]
        if kinds:
            scopes.append(("distilled", days, [of_kind(k) for k in kinds if len(kinds) < 5]))

        searches = [
            Search((shelf,), using, max(HITS[shelf], 2 * limit), span, labels)
            for shelf, span, labels in scopes
            for using in (DENSE, SPARSE)
        ]
        if shelves := [shelf for shelf, *_ in scopes]:
            searches += [
                Search(shelves, DENSE, PERIOD_HITS, days.within(first, last), dated=True)
                for period in query.periods[:2]
                for first, last in [(period.first - PERIOD_SLACK, period.last + PERIOD_SLACK)]
            ]
        return searches
