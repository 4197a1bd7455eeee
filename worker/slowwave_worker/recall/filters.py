"""A recall's `kinds`, `tiers`, `since` and `until`: as searches, and as a test of records."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from slowwave.fields import Kind
from slowwave.requests import Recall
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import PROFILE_KINDS, STATEMENT_KINDS
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.cues import Cue
from slowwave_worker.recall.query import Query
from slowwave_worker.storage.search import TURNS, Days, Partition, Search

DISTILLED: tuple[Kind, ...] = ("episode", *STATEMENT_KINDS)
HITS: dict[Partition, int] = {"user_turns": 128, "other_turns": 48, "distilled": 24}
METHODS: tuple[Literal["meaning", "keywords"], ...] = ("meaning", "keywords")
PERIOD_HITS = 48
PERIODS_SEARCHED = 2
PERIOD_SLACK = timedelta(days=3)
DAY = timedelta(days=1)
ECHO_S = 3600


@dataclass(frozen=True)
class Filters:
    request: Recall
    policy: Policy
    now: datetime

    @property
    def wants_all_evidence(self) -> bool:
        """A caller who gives a limit has chosen how much evidence to take."""
        return self.request.limit is None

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

    def is_echo(self, record: Record, query: Query) -> bool:
        """Whether this is the query's own turn, one that it is read with, or it asked before."""
        if isinstance(record, Turn) and record.text in query.read_with:
            return True
        if not isinstance(record, Turn) or record.text.strip() != self.request.query.strip():
            return False
        return record.role == "user" and (
            bool(record.cues & Cue.ENDS_ASKING)
            or record.session_id == self.request.session_id
            or abs((self.now - record.at).total_seconds()) < ECHO_S
        )

    def shows(self, turn: Turn, query: Query) -> bool:
        """Whether a turn may stand beside a result."""
        return bool(turn.text.strip()) and self.admits(turn) and not self.is_echo(turn, query)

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
        scopes: list[tuple[Partition, Days, list[Kind]]] = []
        if "turn" in (request.kinds or ["turn"]) and tiers & {"working", "episodic"}:
            edge = (self.now - timedelta(hours=self.policy.working_hours)).date()
            recent = days if "episodic" in tiers else days.within(edge - DAY, None)
            scopes += [(partition, recent, []) for partition in TURNS]
        if kinds:
            scopes.append(("distilled", days, [] if len(kinds) == len(DISTILLED) else kinds))

        searches = [
            Search((partition,), by, max(HITS[partition], 2 * limit), span, wanted)
            for partition, span, wanted in scopes
            for by in METHODS
        ]
        partitions = tuple(partition for partition, *_ in scopes)
        for period in query.periods[:PERIODS_SEARCHED] if partitions else ():
            span = days.within(period.first - PERIOD_SLACK, period.last + PERIOD_SLACK)
            searches.append(Search(partitions, "meaning", PERIOD_HITS, span, in_named_period=True))
        return searches
