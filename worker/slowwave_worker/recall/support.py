"""Chooses the turns that `recalled` shows around the memories.

Every excerpt whose chance of being evidence is worth its length goes in. So one sure fact gets a
few lines and a list gets many, and short messages come in their dozens where pages come singly.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import around, id_at, position_of
from slowwave_worker.domain.record import Record, last_turn_id
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.cues import Cue, asks
from slowwave_worker.language.text import sentence_spans, terms
from slowwave_worker.recall.excerpt import Excerpt, Rated, Support, passages
from slowwave_worker.recall.select import Result, voice
from slowwave_worker.recall.signals import AtHand

# The least chance, for each character, that earns a place. It sets the context's mean size.
WORTH_A_CHARACTER = 8.7e-6
LABEL_CHARS = 36  # what a line costs besides its text, with its share of a heading

LIKELY = 0.02  # a turn with this chance passes some on to its surroundings
REACH = 4  # turns on each side
# The share of a turn's chance that passes to the next one out.
SAME_SPEAKER, ANSWER, OTHER_SPEAKER = 0.5, 0.2, 0.03
PUT_OFF = 1.0  # after a clarifying question and its answer comes the reply itself
# The same between a long turn's passages; one with the query's words gets it however far off.
NEXT_PASSAGE, PASSAGES_EXAMINED = 0.2, 8
BRIEF_CHARS = 80  # so short an answer means little without its question

SMALL_TALK, FOLLOWS_QUESTION = Cue.SMALL_TALK.value, Cue.FOLLOWS_QUESTION.value


@dataclass
class Conversations:
    """The turns that may be shown, of those at hand."""

    at_hand: AtHand
    read: Callable[[Iterable[str]], Mapping[str, Record]]
    shows: Callable[[Turn], bool]

    def complete(self, positions: Iterable[int]) -> None:
        missing = {position: id_at(position) for position in set(positions) - self.at_hand.keys()}
        found = self.read(missing.values())
        self.at_hand |= {position: found.get(id) for position, id in missing.items()}

    def at(self, position: int) -> Turn | None:
        turn = self.at_hand.get(position)
        return turn if isinstance(turn, Turn) and self.shows(turn) else None

    def beside(self, turn: Turn, step: int) -> Turn | None:
        """The turn before (-1) or after (1), unless the chat branched between the two."""
        other = self.at(position_of(turn.id) + step)
        return other if other and not (other if step > 0 else turn).follows else None


def gather(
    memories: Sequence[Result], rated: Sequence[Rated], asked: frozenset[str], chats: Conversations
) -> Support:
    """`asked` has the query's terms."""
    needed = needed_by(memories, chats)
    offers, best = list(rated), {excerpt.turn.id: excerpt for excerpt, _ in rated}
    for excerpt, chance in rated:
        if chance >= LIKELY:
            offers += _other_passages(excerpt, chance, asked)
            offers += _surroundings(excerpt.turn, chance, chats, best)
    return Support(needed, list(_further(offers, chats, memories)))


def needed_by(memories: Sequence[Result], chats: Conversations) -> dict[str, list[Excerpt]]:
    """By each memory's id. Only these turns are worth a further read."""
    chats.complete(position for result in memories for position in _may_need(result.record))
    return {result.record.id: list(_needed(result, chats)) for result in memories}


def _may_need(record: Record) -> Iterator[int]:
    """The positions that `_needed` may look at."""
    position = position_of(last_turn_id(record))
    if isinstance(record, Statement):
        yield from around(position, reach=1)
    elif isinstance(record, Turn):
        if len(record.text) <= BRIEF_CHARS:
            yield from (other for other in around(position, reach=1) if other < position)
        if asks(record.text[-BRIEF_CHARS:]):
            yield position + 1
    elif record.extracts:
        yield from (position_of(source.turn_id) for source in record.sources)


def _needed(result: Result, chats: Conversations) -> Iterator[Excerpt]:
    """A statement's own words first, then the other half of the exchange."""
    record = result.record
    if isinstance(record, Turn):
        yield from _exchange(Excerpt.of(record, result.text), chats)
    elif isinstance(record, Episode):
        yield from _extracted_from(record, chats)
    elif turn := chats.at(position_of(last_turn_id(record))):
        quote = Excerpt.of(turn, record.sources[-1].quote or turn.text[:1])
        for passage in filter(quote.overlaps, passages(turn)):
            yield passage
            yield from _exchange(passage, chats)


def _extracted_from(episode: Episode, chats: Conversations) -> list[Excerpt]:
    """The passages that hold its extracts; none, unless all of them may be shown."""
    turns = [turn for source in episode.sources if (turn := chats.at(position_of(source.turn_id)))]
    found = []
    for extract in episode.extracts:
        holding = (p for turn in turns if extract in turn.text for p in passages(turn))
        if not (passage := next((p for p in holding if extract in p.text), None)):
            return []
        found += [passage, *_exchange(passage, chats)]
    return found


def _exchange(excerpt: Excerpt, chats: Conversations) -> Iterator[Excerpt]:
    """The question that a brief turn answers, and the brief answer to one that asks."""
    turn = excerpt.turn
    if len(turn.text) <= BRIEF_CHARS:
        before = chats.beside(turn, -1)
        if before and before.speaker != turn.speaker and asks(before.text):
            yield _last_question(before)
    if asks(excerpt.text[-BRIEF_CHARS:]) and not turn.text[excerpt.end :].strip():
        after = chats.beside(turn, 1)
        if after and after.speaker != turn.speaker and len(after.text) <= BRIEF_CHARS:
            yield passages(after)[0]


def _last_question(turn: Turn) -> Excerpt:
    asking = [start for start, end in sentence_spans(turn.text) if asks(turn.text[start:end])]
    return next(p for p in passages(turn) if p.start <= asking[-1] < p.end)


def _other_passages(best: Excerpt, chance: float, asked: frozenset[str]) -> Iterator[Rated]:
    if len(every := passages(best.turn)) == 1:
        return
    own = next(n for n, passage in enumerate(every) if passage.overlaps(best))
    for n, passage in enumerate(every[: own + PASSAGES_EXAMINED]):
        if n != own and n > own - PASSAGES_EXAMINED:
            shared = len(asked & terms(passage.text)) / max(len(asked), 1)
            yield passage, chance * max(NEXT_PASSAGE ** abs(n - own), NEXT_PASSAGE * shared**2)


def _surroundings(
    origin: Turn, chance: float, chats: Conversations, best: Mapping[str, Excerpt]
) -> Iterator[Rated]:
    """Of a long turn, the passage that matched; or else the one nearest to `origin`."""
    for step in (-1, 1):
        turn, share, was_put_off = origin, chance, False
        for _ in range(REACH):
            if not (other := chats.beside(turn, step)):
                break
            share *= PUT_OFF if was_put_off else _share_passed(turn, other, step)
            # Among one speaker's messages in a row, "we got it!!" is part of the thought.
            if not other.cues & SMALL_TALK or other.speaker == turn.speaker == origin.speaker:
                yield best.get(other.id) or passages(other)[0 if step > 0 else -1], share
            was_put_off = step > 0 and _is_clarifying(turn)
            turn = other


def _share_passed(turn: Turn, other: Turn, step: int) -> float:
    if other.speaker == turn.speaker:
        return SAME_SPEAKER
    return ANSWER if step > 0 and other.cues & FOLLOWS_QUESTION else OTHER_SPEAKER


def _is_clarifying(turn: Turn) -> bool:
    return turn.role == "assistant" and len(turn.text) <= BRIEF_CHARS and asks(turn.text)


def _further(
    offers: Iterable[Rated], chats: Conversations, memories: Sequence[Result]
) -> Iterator[Excerpt]:
    worths = ((chance / (e.end - e.start + LABEL_CHARS), e) for e, chance in offers)
    worthwhile = [offer for offer in worths if offer[0] >= WORTH_A_CHARACTER]
    said = {_saying(result.record, result.text) for result in memories}
    for _, excerpt in sorted(worthwhile, key=itemgetter(0), reverse=True):
        if (saying := _saying(excerpt.turn, excerpt.text)) not in said:
            said.add(saying)
            yield excerpt
            yield from _exchange(excerpt, chats)


def _saying(record: Record, text: str) -> object:
    """The same for a repeat. "I ran today" on another day is not one."""
    return voice(record), text.casefold().rstrip(".!"), record.happened
