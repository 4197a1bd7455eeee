"""What code can check of a model's answer in any language. It never judges what words mean."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import cast, get_args

from slowwave import limits
from slowwave.fields import Type
from slowwave.requests import OwnField
from slowwave_worker.distil.drafts import EntityDraft, EpisodeDraft, Shown, StatementDraft
from slowwave_worker.distil.model import when
from slowwave_worker.distil.model.answer import CONSTRAINT_KINDS, Item, Name, RemarkKind
from slowwave_worker.distil.model.points import (
    FEWEST_WORDS_IN_A_SENTENCE,
    LONGEST_TEXT,
    one_point,
    without_repeats,
)
from slowwave_worker.distil.model.quotes import Quotable, Span, folded
from slowwave_worker.distil.own_fields import field_called
from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.rejection import Reason, Rejection
from slowwave_worker.domain.statement import Statement, StatementKind
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language import dates
from slowwave_worker.language.dates import Period
from slowwave_worker.language.text import terms, words

LONGEST_SUMMARY = 800
MOST_WORDS_IN_AN_ALIAS = 5
FEWEST_TERMS_IN_AN_EPISODE, FEWEST_TERMS_BESIDE_STATEMENTS = 6, 3

NOTE_TYPES: dict[str, Type] = {type: type for type in get_args(Type)} | {"action": "context"}
IMPORTANCE: dict[StatementKind, float] = {
    "constraint": 0.9,
    "fact": 0.6,
    "preference": 0.6,
    "note": 0.6,
}
EPISODE_IMPORTANCE = 0.5
A_PERSON, A_PERSON_OR_A_TOOL = ("user",), ("user", "tool")
THE_SPEAKER = frozenset(["", "user", "theuser", "i"])


@dataclass
class Verdict:
    """What became of one item. A fault in a detail costs that detail, and leaves the draft."""

    item: Item
    draft: StatementDraft | None = None
    faults: list[Reason] = field(default_factory=list)

    @property
    def turns(self) -> list[Turn]:
        return [turn for turn, _ in self.draft.evidence] if self.draft else []

    @property
    def rejections(self) -> list[Rejection]:
        text, quote = self.item.text[:LONGEST_TEXT], self.item.quote[:LONGEST_TEXT]
        kept = self.draft is not None
        return [Rejection(reason, text, quote, kept) for reason in dict.fromkeys(self.faults)]

    def demote(self) -> None:
        """To a fact; or, if it is passing and has no end, to a note, which fades."""
        if self.draft:
            fades = self.item.holds == "temporary" and not self.draft.ends
            kind: StatementKind = "note" if fades else "fact"
            self.draft = replace(self.draft, kind=kind, importance=IMPORTANCE[kind])
            self.faults.append("not_a_constraint")

    def promote(self) -> None:
        if self.draft:
            importance = IMPORTANCE["constraint"]
            self.draft = replace(
                self.draft, kind="constraint", importance=importance, exclusive=False
            )


class Refused(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Checker:
    def __init__(self, shown: Shown, names: Sequence[Name]) -> None:
        self._shown = shown
        self._names = names
        self._turns = [(turn, Quotable(turn.text)) for turn in shown.turns]
        self._earlier = [Quotable(turn.text) for turn in shown.earlier]

    def verdict(self, item: Item) -> Verdict:
        verdict = Verdict(item)
        try:
            if own_words := self._in_own_words(item):
                verdict.faults.append("no_quote")
            verdict.draft = self._draft(own_words or item, verdict.faults)
        except Refused as refused:
            verdict.faults = [refused.reason]
        return verdict

    def _in_own_words(self, item: Item) -> Item | None:
        """A misquoted allergy whose value is translated cannot be checked, nor may it be lost.
        So the speaker's own sentence takes its place."""
        if item.kind != "allergy" or folded(item.value) in folded(item.quote):
            return None
        if any(text.find(item.quote) for _, text in self._turns):
            return None
        for _, text in self._turns:
            if span := text.find_most_of(item.quote):
                said = text.sentence_around(span)
                return item.model_copy(update={"quote": said, "text": said, "value": ""})
        return None

    def _draft(self, item: Item, faults: list[Reason]) -> StatementDraft:
        if item.kind in get_args(RemarkKind):
            raise Refused("a_remark")
        own = self._own_field(item)
        kind = "fact" if own else _kind(item)
        roles = A_PERSON_OR_A_TOOL if own else A_PERSON
        turn, quote = self._evidence(item, None if kind == "note" else roles)
        # Ending a value, or giving the only one, retires others, which a web page must not.
        may_retire = turn.role == "user" or own is not None
        draft = StatementDraft(
            kind=kind,
            type="general" if own else NOTE_TYPES.get(item.kind, "general"),
            text=_one_point(item, quote, faults),
            evidence=[(turn, quote)],
            importance=IMPORTANCE[kind],
            subject=self._subject(item, turn)[: limits.ID_CHARS],
            attribute=item.attribute.replace("_", " ")[: limits.ID_CHARS] or None,
            value=item.value[: limits.ID_CHARS] or None,
            negated=item.holds == "ended" and may_retire,
            exclusive=item.holds == "single" and may_retire and _can_be_single(item, kind),
            is_own_field=own is not None,
            entities=self._entities,
        )
        draft = self._linked(self._dated(draft, item, faults), item, faults)
        if own:
            return self._as_field(draft, own)
        is_passing = item.holds == "temporary" and item.kind != "allergy"
        return _passing(draft, turn) if is_passing else draft

    def _own_field(self, item: Item) -> OwnField | None:
        """The tenant's field that it gives for one of the speakers. A constraint stays one."""
        turns = self._shown.turns
        speakers = {turn.speaker for turn in turns if turn.role == "user"} or {UNNAMED_USER}
        if _kind(item) == "constraint" or self._subject(item, turns[0]) not in speakers:
            return None
        return field_called(item.attribute, self._shown.guidance.fields)

    def _as_field(self, draft: StatementDraft, own: OwnField) -> StatementDraft:
        """The tenant has said how it holds. A tool may give it, but never over a constraint."""
        constraints = (old for old in self._shown.known if old.kind == "constraint")
        [(turn, _)] = draft.evidence
        if turn.role != "user" and any(_same_attribute(draft, old) for old in constraints):
            raise Refused("not_a_person")
        return replace(draft, attribute=own.name, exclusive=own.single)

    def _evidence(self, item: Item, roles: Collection[str] | None) -> tuple[Turn, str]:
        """The turn and its own words. A model that miscounts turns has still quoted one."""
        cited = int(item.turn[:6]) - 1 if item.turn.isdecimal() else 0
        nearest = sorted(range(len(self._turns)), key=lambda place: abs(place - cited))
        reason: Reason = "no_quote"
        for turn, text, span in _quoted([self._turns[place] for place in nearest], item):
            if roles and turn.role not in roles:
                reason = "not_a_person"
            elif roles and turn.role == "user" and self._is_anothers(item, turn, text, span):
                reason = "quoted_text"
            else:
                return turn, turn.text[span.start : span.end]
        if reason == "no_quote" and any(text.find(item.quote) for text in self._earlier):
            reason = "already_read"
        raise Refused(reason)

    def _is_anothers(self, item: Item, turn: Turn, text: Quotable, span: Span) -> bool:
        return self._subject(item, turn) == turn.speaker and text.is_in_a_quotation(span)

    def _subject(self, item: Item, turn: Turn) -> str:
        """A speaker goes by their label, whatever the model calls them."""
        people = [each.speaker for each in (turn, *self._shown.turns) if each.role == "user"]
        subject = folded(item.subject)
        if subject in THE_SPEAKER:
            return people[0] if people else UNNAMED_USER
        if subject == folded(self._shown.user_name or "") and UNNAMED_USER in people:
            return UNNAMED_USER
        return next((person for person in people if folded(person) == subject), item.subject)

    @cached_property
    def _figures(self) -> set[str]:
        records = (*self._shown.turns, *self._shown.earlier, *self._shown.known)
        return when.figures("\n".join(record.text for record in records))

    def _dated(self, draft: StatementDraft, item: Item, faults: list[Reason]) -> StatementDraft:
        """A text with a date or a figure that nobody gave makes way for the speaker's words."""
        [(turn, quote)], given = (
            draft.evidence,
            item.when if item.when and item.when.words else None,
        )
        today = turn.at.date()
        period = given and when.period_of(given, turn, quote)
        happened = (period,) if period else () if turn.undated else dates.periods(quote, today)
        grounded = [*happened, *self._periods_beside(turn)]
        unsaid = when.new_figures(draft.text, self._figures)
        has_unsaid_words = given and given.words in draft.text and given.words not in turn.text

        if (has_unsaid_words and not period) or when.invents_a_date(
            draft.text, today, unsaid, grounded
        ):
            faults.append("bad_date")
        elif unsaid and not happened and when.contradicts(draft.text, quote):
            faults.append("bad_figure")
        if faults and faults[-1] in ("bad_date", "bad_figure"):
            value = draft.value if Quotable(turn.text).find(draft.value or "") else None
            draft = replace(draft, text=quote[:LONGEST_TEXT], value=value)
        elif given and not period:
            faults.append("bad_date")
        return replace(draft, happened=happened)

    def _periods_beside(self, turn: Turn) -> Iterator[Period]:
        """Those that a turn names, or the one that it answers."""
        turns = [*self._shown.earlier, *self._shown.turns]
        place = turns.index(turn)
        for said in turns[max(0, place - 1) : place + 1]:
            yield from dates.periods(said.text, said.at.date())

    def _linked(self, draft: StatementDraft, item: Item, faults: list[Reason]) -> StatementDraft:
        known, is_a_persons = (
            dict(enumerate(self._shown.known, 1)),
            draft.evidence[0][0].role == "user",
        )
        replaces, cites = [], []
        for link in item.known:
            old = known.get(link.number)
            if link.now not in ("changed", "ended"):
                cites += [old.id] if old and is_a_persons else []
            elif not old:
                faults.append("not_shown")
            elif fault := self._cannot_replace(draft, item, old, has_ended=link.now == "ended"):
                faults.append(fault)
            else:
                replaces.append(old.id)
        # A single value retires the others, so it is not believed of what has had several.
        has_several = any(
            old.id not in replaces and (not old.exclusive or old.id in cites)
            for old in known.values()
            if self._same_subject(draft, old) and _same_attribute(draft, old) and not old.negated
            if folded(old.value or "") != folded(draft.value or "")
        )
        exclusive = draft.exclusive and not has_several
        return replace(draft, replaces=tuple(replaces), cites=tuple(cites), exclusive=exclusive)

    def _cannot_replace(
        self, draft: StatementDraft, item: Item, old: Statement, has_ended: bool
    ) -> Reason | None:
        is_the_same_field = draft.is_own_field and _same_attribute(draft, old)
        if draft.evidence[0][0].role != "user" and old.kind != "note" and not is_the_same_field:
            return "not_a_person"
        if not self._same_subject(draft, old):
            return "other_subject"
        if old.kind == "constraint" and not draft.negated:
            # It is lifted on purpose: not by a remark on something else, nor by one more allergy.
            is_one_more = item.kind == "allergy" or (item.is_on_an_allergy and not has_ended)
            is_an_update = _same_attribute(draft, old) and not is_one_more
            return None if is_an_update else "not_ended"
        return None if has_ended or draft.negated or _same_attribute(draft, old) else "not_ended"

    def _same_subject(self, draft: StatementDraft, old: Statement) -> bool:
        both = {folded(draft.subject or ""), folded(old.speaker)}
        each_ones_names = ({*map(folded, (each.name, *each.aliases))} for each in self._names)
        return len(both) == 1 or any(both <= names for names in each_ones_names)

    @cached_property
    def _entities(self) -> list[EntityDraft]:
        """Under those of their names that the turns have."""
        texts = [*(text for _, text in self._turns), *self._earlier]
        said = (
            [name for name in self._names_of(each) if any(t.find(name) for t in texts)]
            for each in self._names
        )
        return [EntityDraft(names[0], names[1:]) for names in said if names]

    def _names_of(self, entity: Name) -> list[str]:
        """A sentence is no alias, and nor is the start of another speaker's name."""
        own = folded(entity.name)
        speakers = {folded(turn.name) for turn in self._shown.turns if turn.name}

        def could_be_its(alias: str) -> bool:
            begun = {name for name in speakers if name.startswith(folded(alias))}
            is_anothers = begun and own in speakers - begun
            return len(alias.split()) <= MOST_WORDS_IN_AN_ALIAS and not is_anothers

        return [entity.name, *filter(could_be_its, entity.aliases)]

    def episode(self, summary: str, has_statements: bool) -> EpisodeDraft | Rejection | None:
        turns = self._shown.turns
        said = set().union(*(terms(turn.text) for turn in turns if turn.role == "user"))
        enough = FEWEST_TERMS_BESIDE_STATEMENTS if has_statements else FEWEST_TERMS_IN_AN_EPISODE
        summary = without_repeats(summary)
        if len(said) < enough or len(words(summary)) < FEWEST_WORDS_IN_A_SENTENCE:
            return None
        near = {str(turn.at.year + offset) for turn in turns for offset in (-1, 0, 1)}
        unsaid = when.new_figures(summary, self._figures | near)
        if len(summary) > LONGEST_SUMMARY or any(map(when.YEAR.fullmatch, unsaid)):
            return Rejection("bad_summary", summary[:LONGEST_TEXT])
        return EpisodeDraft(summary, turns, EPISODE_IMPORTANCE)


def _quoted(
    turns: Sequence[tuple[Turn, Quotable]], item: Item
) -> list[tuple[Turn, Quotable, Span]]:
    """The turns that have the item's quote; or failing that, most of it."""
    whole = [(turn, text, span) for turn, text in turns if (span := text.find(item.quote))]
    parts = ((turn, text, text.find_most_of(item.quote, item.value)) for turn, text in turns)
    return whole or [(turn, text, span) for turn, text, span in parts if span]


def _kind(item: Item) -> StatementKind:
    if item.kind in ("fact", "preference"):
        return cast(StatementKind, item.kind)
    if item.kind not in CONSTRAINT_KINDS:
        return "note"
    return "fact" if item.holds == "ended" else "constraint"  # what is over forbids nothing


def _can_be_single(item: Item, kind: StatementKind) -> bool:
    """Constraints and events add up."""
    return kind in ("fact", "preference") or item.kind == "decision"


def _same_attribute(draft: StatementDraft, old: Statement) -> bool:
    return bool(draft.attribute) and terms(draft.attribute or "") == terms(old.attribute or "")


def _one_point(item: Item, quote: str, faults: list[Reason]) -> str:
    if not (point := one_point(item, quote)):
        raise Refused("not_one_point")
    if not point.is_tidy:
        faults.append("not_one_point")
    return point.text


def _passing(draft: StatementDraft, turn: Turn) -> StatementDraft:
    """It ends with its date. With none it is a note, which fades, unless it is a constraint."""
    last = max((period.last for period in draft.happened or ()), default=None)
    if last and turn.at.date() <= last < date.max:
        return replace(draft, ends=datetime.combine(last + timedelta(1), time(), turn.at.tzinfo))
    return draft if draft.kind == "constraint" else replace(draft, kind="note")
