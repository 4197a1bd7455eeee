"""Answers by time: a period's recap, the latest session, the first turn."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from itertools import accumulate, islice, takewhile, zip_longest

from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import PLACE_BITS, position_of, turn_id
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.cues import Cue
from slowwave_worker.language.dates import Period
from slowwave_worker.language.text import passage_starts, terms
from slowwave_worker.recall.classifiers import EXAMPLES
from slowwave_worker.recall.excerpt import Excerpt, passages
from slowwave_worker.recall.filters import Filters
from slowwave_worker.recall.intent import BY_TIME, Intent
from slowwave_worker.recall.rank import merit, relevance
from slowwave_worker.recall.signals import Shortlist
from slowwave_worker.recall.support import LABEL_CHARS
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.search import DISTILLED, TURNS, Partition

MOST_READ, BATCH = 500, 100
CLOSING_TURNS, OPENING_TURNS = 8, 12
RECAP_CHARS = 5000
SITTING = timedelta(hours=3)  # a session's turns before that were an earlier conversation
LATELY = timedelta(days=7)
ANY_OFFSET = timedelta(days=1)
SUBJECT_HITS, SURE_RELEVANCE = 3, 0.5
TERMS_OF_ASKING = terms(" ".join(text for kind in BY_TIME for text in EXAMPLES["queries"][kind]))


@dataclass(frozen=True)
class Timeline:
    stored: Repository
    filters: Filters
    in_prompt: Collection[str]  # the texts of the query and of the turns just before it

    def answer(self, intent: Intent, periods: Sequence[Period]) -> list[Record]:
        """The most telling first."""
        own = replace(self, stored=self.stored.own())  # "we" did not leave off in another's chat
        if not periods and intent is Intent.OVERVIEW and (latest := own._latest_turn()):
            periods = [Period((latest.said_at - LATELY).date(), latest.said_at.date())]
        if intent is Intent.FIRST:
            askers = replace(self, stored=self.stored.personal())
            return _in_turn([askers._first_turns(periods[0] if periods else None)])
        return _in_turn(map(self._recap, periods)) if periods else own._latest_session()

    def _recap(self, period: Period) -> list[Record]:
        """Its episodes, and the turns that none sums up, with each day's chat heard from."""
        episodes = only(Episode, self._during(period, DISTILLED))
        summaries = (episode for episode in episodes if not episode.extracts)
        covered = {source.turn_id for episode in summaries for source in episode.sources}
        turns = [turn for turn in self._during(period, ("user_turns",)) if turn.id not in covered]
        chats: dict[object, list[Record]] = defaultdict(list)
        for record in [*sorted(episodes, key=lambda e: -e.importance), *reversed(turns)]:
            session_id = record.sources[0].session_id if record.sources else ""
            chats[session_id, record.said_at.date()].append(record)
        return _in_turn(chats.values())

    def _during(self, period: Period, partitions: tuple[Partition, ...]) -> Iterator[Record]:
        start, end = _bounds(period)
        found = takewhile(lambda r: r.said_at >= start, self._newest_first(partitions, end))
        return (r for r in found if _is_in(r, period) and self._tells(r))

    def _latest_session(self) -> list[Record]:
        """How it ended, and then its episodes for what came before."""
        if not (latest := self._latest_turn()):
            return []
        session, now = latest.session_id, self.filters.now
        turns = filter(self._tells, self._newest_first(TURNS, now, session))
        closing = [*islice(turns, CLOSING_TURNS)]
        shown = {turn.id for turn in closing}
        episodes = filter(self._tells, self._newest_first(DISTILLED, now, session))
        return [*closing, *(e for e in episodes if e.sources[0].turn_id not in shown)]

    def _latest_turn(self) -> Turn | None:
        """The user's last before this conversation. An undated import is only a last resort."""
        current, undated = {self.filters.request.session_id}, None
        for turn in self._newest_first(("user_turns",), self.filters.now):
            assert isinstance(turn, Turn)
            if self.filters.now - turn.said_at < SITTING and turn.text in self.in_prompt:
                current.add(turn.session_id)
            is_current = turn.session_id in current and self.filters.now - turn.said_at < SITTING
            if not is_current and not self._is_idle(turn):
                if not turn.undated:
                    return turn
                undated = undated or turn
        return undated

    def _first_turns(self, period: Period | None) -> list[Record]:
        """The first of all; and the first of this session, which may be the one that was meant."""
        session_id = None if period else self.filters.request.session_id
        scopes = [None, session_id] if session_id else [None]
        return [turn for scope in scopes if (turn := self._first_turn(period, scope))]

    def _first_turn(self, period: Period | None, session_id: str | None) -> Turn | None:
        since = _bounds(period)[0] if period else self.filters.request.since
        oldest = self.stored.oldest_user_turns(since, session_id, BATCH)
        if not oldest:
            return None
        # An import may stamp a whole session with one time, and then only ids give its order.
        run = position_of(oldest[0].id) >> PLACE_BITS
        opening = self.stored.get(turn_id(run, place + 1) for place in range(OPENING_TURNS))
        turns = [
            turn
            for turn in [*oldest, *only(Turn, opening.values())]
            if turn.role == "user" and self._tells(turn) and (not period or _is_in(turn, period))
        ]
        return min(turns, key=lambda turn: (turn.said_at, turn.id), default=None)

    def _newest_first(
        self, partitions: tuple[Partition, ...], until: datetime, session_id: str | None = None
    ) -> Iterator[Record]:
        kinds = ["episode"] if partitions == DISTILLED else []
        found = self.stored.newest_first(
            partitions, session_id=session_id, kinds=kinds, until=until.timestamp(), batch=BATCH
        )
        return islice(found, MOST_READ)

    def _is_idle(self, record: Record) -> bool:
        is_the_query = record.text.strip() == self.filters.request.query.strip()
        return is_the_query or bool(record.cues & Cue.SMALL_TALK.value)

    def _tells(self, record: Record) -> bool:
        return not self._is_idle(record) and self.filters.admits(record)


def subject_of(query: str) -> frozenset[str]:
    """The terms that asking by time does not account for: "pricing", in "last week on pricing"."""
    return terms(query) - TERMS_OF_ASKING


def with_subject(by_time: Sequence[Record], shortlist: Shortlist) -> list[Record]:
    """Adds the search's sure hits on the subject, so that a misread query is still answered."""
    subject, relevances = subject_of(shortlist.query.text), relevance(shortlist, merit(shortlist))
    sure = (place for place in (-relevances).argsort() if relevances[place] >= SURE_RELEVANCE)
    candidates = (shortlist.candidates[place] for place in sure)
    hits = [found.record for found in candidates if subject & terms(found.text)]
    return _in_turn([by_time, hits[:SUBJECT_HITS]])


def gist(record: Record) -> str:
    """Of a long turn, its first passage."""
    if isinstance(record, Turn) and len(starts := passage_starts(record.text)) > 1:
        return record.text[: starts[1]].rstrip()
    return record.text


def endings(records: Iterable[Record]) -> list[Excerpt]:
    """Each turn's last passage, where a long one says what is to be done next."""
    return [passages(turn)[-1] for turn in only(Turn, records)]


def overflow(records: Sequence[Record], limit: int) -> list[Excerpt]:
    """The turns past the limit, for as long as the recap stays short: messages come in dozens."""
    sizes = accumulate(len(gist(record)) + LABEL_CHARS for record in records)
    fitting = [record for record, size in zip(records, sizes, strict=True) if size <= RECAP_CHARS]
    return [Excerpt.of(turn, gist(turn)) for turn in only(Turn, fitting[limit:])]


def _bounds(period: Period) -> tuple[datetime, datetime]:
    start, end = datetime.combine(period.first, time.min), datetime.combine(period.last, time.max)
    return start.replace(tzinfo=UTC) - ANY_OFFSET, end.replace(tzinfo=UTC) + ANY_OFFSET


def _is_in(record: Record, period: Period) -> bool:
    return not record.undated and period.first <= record.said_at.date() <= period.last


def _in_turn(groups: Iterable[Sequence[Record]]) -> list[Record]:
    """The first of each group, then the second of each, and so on, with none twice."""
    records = (record for row in zip_longest(*groups) for record in row if record)
    return list({record.id: record for record in records}.values())
