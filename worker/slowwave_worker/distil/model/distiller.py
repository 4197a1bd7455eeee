"""The distiller that asks a model. Most segments take one call, and none takes over four."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import structlog

from slowwave_worker.distil.constraints import ALLERGY, names_an_allergy
from slowwave_worker.distil.drafts import (
    MOST_STATEMENTS,
    Drafts,
    EpisodeDraft,
    Exchange,
    Shown,
    StatementDraft,
)
from slowwave_worker.distil.model import habits, prompt, screening
from slowwave_worker.distil.model.answer import CONSTRAINT_KINDS, Answer, Item, read_answer
from slowwave_worker.distil.model.check import Checker, Verdict
from slowwave_worker.distil.model.points import LONGEST_TEXT
from slowwave_worker.distil.model.provider import Provider, Reply
from slowwave_worker.distil.model.quotes import folded
from slowwave_worker.domain.rejection import Reason, Rejection
from slowwave_worker.domain.turn import Turn
from slowwave_worker.errors import DistilError

log = structlog.get_logger()

NOT_WORTH_A_CALL: set[Reason] = {"already_read", "bad_date", "bad_figure"}
OF_HEALTH = set(CONSTRAINT_KINDS) - {"instruction"}


class LlmDistiller:
    def __init__(self, provider: Provider) -> None:
        self.name = f"llm:{provider.model}"
        self._provider = provider

    def distil(self, shown: Shown, exchanges: list[Exchange]) -> Drafts:
        calls, request = _Calls(self._provider, exchanges), prompt.first_ask(shown)
        answer = calls.answer(request)
        checker = Checker(shown, answer.names)
        first = [checker.verdict(item) for item in answer.items[:MOST_STATEMENTS]]

        second: list[Verdict] = []
        if refused := [verdict for verdict in first if _deserves_a_second_ask(verdict)]:
            reasons = list(dict.fromkeys(each for v in refused for each in v.rejections))
            with _keeping_the_first_answer():
                again = calls.answer(prompt.second_ask(shown, [v.item for v in refused], reasons))
                second = [checker.verdict(item) for item in again.items[:MOST_STATEMENTS]]
        sound = [verdict for verdict in first if verdict.draft and verdict not in refused]
        second = [v for v in second if not any(_is_given_again(old, [v]) for old in sound)]
        standing = [v for v in first if v not in refused or not _is_given_again(v, second)]
        second += _overlooked_allergies(shown, [*standing, *second], calls)
        kept = _distinct([*standing, *second])[:MOST_STATEMENTS]
        with _keeping_the_first_answer():
            _screen(kept, calls)

        drafts = Drafts([verdict.draft for verdict in kept if verdict.draft])
        rejections = [*calls.rejections, *(r for v in (*first, *second) for r in v.rejections)]
        match checker.episode(answer.summary, has_statements=bool(kept)):
            case EpisodeDraft() as episode:
                drafts.episodes.append(episode)
            case Rejection() as rejection:
                rejections.append(rejection)
        drafts.rejections = list(dict.fromkeys(rejections))
        return drafts


@dataclass
class _Calls:
    """Those made for one segment."""

    provider: Provider
    exchanges: list[Exchange]
    rejections: list[Rejection] = field(default_factory=list)

    def answer(self, request: prompt.Request) -> Answer:
        with self._asking(request) as reply:
            answer = read_answer(reply.text, cut_short=reply.cut_short)
        items, in_ruts = habits.mend(answer.items)
        self.rejections += (
            Rejection("malformed", item[:LONGEST_TEXT]) for item in answer.malformed
        )
        self.rejections += (
            Rejection("in_a_rut", item.text[:LONGEST_TEXT], item.quote[:LONGEST_TEXT])
            for item in in_ruts
        )
        if reply.cut_short:
            self.rejections.append(Rejection("cut_short"))
        return answer._replace(items=items)

    def labels(self, request: prompt.Request) -> dict[int, screening.Label]:
        with self._asking(request) as reply:
            return screening.read_labels(reply.text)

    @contextmanager
    def _asking(self, request: prompt.Request) -> Iterator[Reply]:
        """The call counts as failed unless its reply can be read."""
        self.exchanges.append(exchange := Exchange(request.messages, request.schema))
        reply = self.provider.ask(*request)
        exchange.reply = reply.text
        exchange.prompt_tokens = reply.prompt_tokens
        exchange.completion_tokens = reply.completion_tokens
        yield reply
        exchange.failed = False


@contextmanager
def _keeping_the_first_answer() -> Iterator[None]:
    """It has been paid for, so it stands if a later call fails."""
    try:
        yield
    except DistilError as error:
        log.warning("follow_up_failed", reason=str(error))


def _deserves_a_second_ask(verdict: Verdict) -> bool:
    return verdict.item.is_vital and not NOT_WORTH_A_CALL.issuperset(verdict.faults)


def _is_given_again(first: Verdict, second: Sequence[Verdict]) -> bool:
    said = first.item
    return any(
        folded(again.item.text) == folded(said.text)
        or (folded(again.item.quote), again.item.value) == (folded(said.quote), said.value)
        for again in second
        if again.draft
    )


def _overlooked_allergies(shown: Shown, given: Sequence[Verdict], calls: _Calls) -> list[Verdict]:
    """A model misses in a long chat what it finds in a short one. The word only has a turn read
    again: whether it gives a constraint is still for the model to say. It can end none."""
    read = {turn.id for verdict in given if _mentions_an_allergy(verdict) for turn in verdict.turns}
    unread = (turn for turn in shown.turns if turn.role == "user" and turn.id not in read)
    overlooked = [turn for turn in unread if names_an_allergy(turn.text)]
    around = {near.id for turn in overlooked for near in _with_neighbours(turn, shown.turns)}
    turns = [turn for turn in shown.turns if turn.id in around]
    if 0 < len(turns) < len(shown.turns):
        brief = replace(shown, turns=turns, earlier=(), known=())
        with _keeping_the_first_answer():
            answer = calls.answer(prompt.first_ask(brief))
            claims = (i for i in answer.items if _is_of_health(i) and i.holds != "ended")
            verdicts = map(Checker(brief, answer.names).verdict, claims)
            return [v for v in verdicts if all(turn in overlooked for turn in v.turns)]
    return []


def _is_of_health(item: Item) -> bool:
    return item.kind in OF_HEALTH or (item.kind == "fact" and item.is_on_an_allergy)


def _mentions_an_allergy(verdict: Verdict) -> bool:
    """Even to deny it, which also shows that the turn was read."""
    return verdict.item.kind == "allergy" or bool(ALLERGY.search(verdict.item.text))


def _with_neighbours(turn: Turn, chat: Sequence[Turn]) -> list[Turn]:
    """What its speaker said just before or after may take it back."""
    own = [each for each in chat if (each.role, each.speaker) == (turn.role, turn.speaker)]
    place = own.index(turn)
    return own[max(0, place - 1) : place + 2]


def _distinct(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Those with a draft, less repeats."""
    firsts: dict[object, Verdict] = {}
    for verdict in verdicts:
        if draft := verdict.draft:
            [(turn, _)] = draft.evidence
            firsts.setdefault((turn.id, draft.subject, draft.value, folded(draft.text)), verdict)
    return list(firsts.values())


def _screen(verdicts: Sequence[Verdict], calls: _Calls) -> None:
    """A constraint goes into every prompt, so it must earn that. A fact on an allergy may too."""
    asked = [(v, v.draft) for v in verdicts if v.draft and _is_in_doubt(v.item, v.draft)]
    if not asked:
        return
    labels = calls.labels(screening.question([(v.item.text, v.item.quote) for v, _ in asked]))
    for line, (verdict, draft) in enumerate(asked, 1):
        label = labels.get(line, screening.Label(line=line))
        is_denied = label.denies(verdict.item.holds == "lasting", draft.ends is not None)
        if draft.kind == "constraint" and is_denied:
            verdict.demote()
        elif draft.kind == "fact" and label.confirms:
            verdict.promote()


def _is_in_doubt(item: Item, draft: StatementDraft) -> bool:
    if draft.kind == "constraint":
        return item.kind != "allergy"
    is_a_plain_fact = draft.kind == "fact" and not (draft.is_own_field or draft.negated)
    return is_a_plain_fact and item.is_on_an_allergy and not draft.replaces
