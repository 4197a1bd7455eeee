"""Writes `recalled`: what fits in a token budget, as excerpts in their conversations."""

from bisect import bisect
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

from slowwave.blocks import CLOSING, RECALLED_OPENING
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.quoting import quoted
from slowwave_worker.language.text import sentence_spans
from slowwave_worker.language.tokens import count_tokens
from slowwave_worker.recall import lines
from slowwave_worker.recall.excerpt import Excerpt, Support
from slowwave_worker.recall.later import said_later
from slowwave_worker.recall.select import Result

FRAME_TOKENS = count_tokens(RECALLED_OPENING + CLOSING)
MARK_TOKENS = 4  # for a gap before a line, and a cut at each end of it
LONGEST_TOKEN_CHARS = 16  # so a text need not be counted far past its room
TRIES_WHEN_FULL = 6

ByTurn = dict[str, list[Excerpt]]  # by turn id


@dataclass(frozen=True)
class Context:
    memories: list[Result]
    supporting: list[tuple[Turn, str]]  # each with the text that is shown of it
    text: str
    tokens: int


class Written(NamedTuple):
    turns: list[lines.Shown]
    lines: list[str]
    tokens: int


class Page:
    """What has been given room so far. A line is charged for the most that it could cost."""

    def __init__(self, now: datetime, user_id: str) -> None:
        self.now = now
        self.user_id = user_id
        self.tokens = 0
        self.notes: list[str] = []
        self.latest: list[Excerpt] = []
        self.excerpts: ByTurn = {}
        self._headed: set[object] = set()
        # A page that overflows is written many times, with few lines changed.
        self._shown_by_spans: dict[object, lines.Shown] = {}
        self._count = cache(count_tokens)

    def add_note(self, record: Record, text: str, budget: int) -> str:
        """Add as many of the text's sentences as fit, and return them."""
        label, later = lines.note_label(record, self.now, self.user_id), said_later(record)
        heading = "" if self.notes else lines.NOTES_HEADING
        if text := self._charge(text, count_tokens(f"{heading}{label}{later}\n"), budget):
            self.notes.append(f"{label} {quoted(text)}{later}\n")
        return text

    def add_latest(self, turn: Turn, budget: int) -> str:
        heading = "" if self.latest else lines.LATEST_HEADING
        if text := self._charge(turn.text, self._overhead(turn, heading), budget):
            self.latest.insert(0, Excerpt.of(turn, text))
        return text

    def add_excerpt(self, excerpt: Excerpt, budget: int, *, may_cut: bool = True) -> str:
        turn = excerpt.turn
        if shown := next(filter(excerpt.overlaps, self.excerpts.get(turn.id, ())), None):
            return shown.text
        chat = lines.chat_of(turn)
        overhead = self._overhead(turn, "" if chat in self._headed else lines.heading(turn))
        if text := self._charge(excerpt.text, overhead, budget, may_cut=may_cut):
            self._headed.add(chat)
            start = turn.text.index(text, excerpt.start)
            self.excerpts.setdefault(turn.id, []).append(Excerpt(turn, start, start + len(text)))
        return text

    def filled(self, further: Sequence[Excerpt], budget: int) -> Written:
        """The page with the first of these that fit, measured as it reads."""
        if (page := self._written(further)).tokens <= budget:
            return page
        count = bisect(
            range(1, len(further)), budget, key=lambda n: self._written(further[:n]).tokens
        )
        chosen = list(further[:count])
        for shorter in further[count + 1 :][:TRIES_WHEN_FULL]:
            if self._written([*chosen, shorter]).tokens <= budget:
                chosen.append(shorter)
        return self._written(chosen)

    def _with(self, added: Iterable[Excerpt]) -> ByTurn:
        excerpts = dict(self.excerpts)
        for excerpt in added:
            shown = excerpts.get(excerpt.turn.id, [])
            if not any(map(excerpt.overlaps, shown)):
                excerpts[excerpt.turn.id] = [*shown, excerpt]
        return excerpts

    def shows(self, statement: Statement) -> bool:
        """Whether an excerpt already says all that the statement's own line would."""
        shown = (e for source in statement.sources for e in self.excerpts.get(source.turn_id, ()))
        return statement.valid_until is None and any(
            statement.text in excerpt.text
            and said_later(statement) in said_later(excerpt.turn)
            and not excerpt.turn.superseded_by
            for excerpt in shown
        )

    def shows_extracts(self, episode: Episode) -> bool:
        return all(
            any(_has(self.excerpts, source.turn_id, extract) for source in episode.sources)
            for extract in episode.extracts
        )

    def _overhead(self, turn: Turn, heading: str) -> int:
        label = lines.turn_label(turn, self.user_id)
        return count_tokens(f"{heading}{label}{said_later(turn)}\n") + MARK_TOKENS

    def _charge(self, text: str, overhead: int, budget: int, *, may_cut: bool = True) -> str:
        room = budget - self.tokens - overhead
        cost = count_tokens(quoted(text)) if len(text) <= LONGEST_TOKEN_CHARS * room else room + 1
        if cost > room:
            text = _opening(text, room) if may_cut else ""
            cost = count_tokens(quoted(text))
        if not text or cost > room:
            return ""
        self.tokens += overhead + cost
        return text

    def _written(self, added: Iterable[Excerpt]) -> Written:
        on_page = self._with(added)
        turns = [self._shown(excerpts, on_page) for excerpts in on_page.values()]
        latest = lines.dialogue(self._shown([excerpt], on_page) for excerpt in self.latest)
        written = [
            *([lines.NOTES_HEADING, *self.notes] if self.notes else ()),
            *lines.chats(turns),
            *([lines.LATEST_HEADING, *latest] if latest else ()),
        ]
        return Written(turns, written, sum(map(self._count, written)))

    def _shown(self, excerpts: Sequence[Excerpt], on_page: ByTurn) -> lines.Shown:
        turn, later = excerpts[0].turn, ""
        if turn.later:
            later = said_later(turn, unless=lambda words: _has(on_page, words.turn_id, words.quote))
        spans = (turn.id, later, *[(each.start, each.end) for each in excerpts])
        if not (shown := self._shown_by_spans.get(spans)):
            shown = self._shown_by_spans[spans] = lines.Shown.of(excerpts, later, self.user_id)
        return shown


def _has(on_page: ByTurn, turn_id: str, words: str) -> bool:
    return any(words in excerpt.text for excerpt in on_page.get(turn_id, ()))


def _opening(text: str, room: int) -> str:
    """As many whole sentences as fit."""
    kept = 0
    for start, end in sentence_spans(text):
        room -= count_tokens(quoted(text[start:end])) - 1
        if room < 1:
            break
        kept = end
    return text[:kept].strip()


def fit(
    memories: Sequence[Result],
    buffer: Sequence[Result],
    in_standing: Collection[str],
    budget: int,
    now: datetime,
    support: Support,
    user_id: str,
) -> Context:
    """`in_standing` has the ids of the records that the prompt holds already."""
    page, room = Page(now, user_id), budget - FRAME_TOKENS
    for turn in reversed(only(Turn, (result.record for result in buffer))):
        shown = page.add_latest(turn, room // 2 if memories else room)
        if shown != turn.text and page.tokens > room // 3:
            break

    fitted = []
    for result in memories:
        if result.record.id in in_standing:
            fitted.append(result)
        elif text := _add_memory(page, result, support.needed.get(result.record.id, ()), room):
            fitted.append(result if text == result.text else replace(result, text=text))

    said_already = _turns_standing_for(r.record for r in memories if r.record.id in in_standing)
    written = page.filled([e for e in support.further if e.turn.id not in said_already], room)

    listed = {result.record.id for result in fitted}
    supporting = [(each.turn, each.text) for each in written.turns if each.turn.id not in listed]
    if not written.lines:
        return Context(fitted, [], "", 0)
    text = "".join([RECALLED_OPENING, *written.lines, CLOSING])
    return Context(fitted, supporting, text, FRAME_TOKENS + written.tokens)


def _add_memory(page: Page, result: Result, needed: Sequence[Excerpt], room: int) -> str:
    """Returns what is shown of the memory's text."""
    record = result.record
    if isinstance(record, Turn):
        own = Excerpt.of(record, result.text)
        # Only the best is worth showing in part: the end of a turn may take back its beginning.
        text = page.add_excerpt(own, room, may_cut=not page.excerpts)
    elif isinstance(record, Statement) and needed and record.text in needed[0].text:
        page.add_excerpt(needed[0], room, may_cut=False)
        text = result.text if page.shows(record) else page.add_note(record, result.text, room)
    elif isinstance(record, Episode) and needed:  # its own turns say who said what
        for excerpt in needed:
            page.add_excerpt(excerpt, room, may_cut=False)
        return result.text if page.shows_extracts(record) else ""
    else:
        text = page.add_note(record, result.text, room)
    for excerpt in needed if text else ():
        page.add_excerpt(excerpt, room, may_cut=False)
    return text


def _turns_standing_for(records: Iterable[Record]) -> set[str]:
    return {source.turn_id for record in records for source in record.sources if source.whole}
