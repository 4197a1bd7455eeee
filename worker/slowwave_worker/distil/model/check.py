"""Code has the last word on a model's answer: what its turns do not bear out is dropped."""

import calendar
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import cast

from slowwave import limits
from slowwave.fields import Type, replace_surrogates
from slowwave_worker.distil.drafts import MOST_STATEMENTS, Drafts, EpisodeDraft, StatementDraft
from slowwave_worker.distil.model.prompt import Answer, Item
from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.statement import PROFILE_KINDS, Statement, StatementKind
from slowwave_worker.domain.supersession import gist
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language import text as texts
from slowwave_worker.language.cues import asks
from slowwave_worker.language.speech import CHANGE, own_sentences

LONGEST_PASSING_DAYS = 366
EPISODE_IMPORTANCE = 0.5

AFFIRMS = re.compile(
    r"\W*(?:yes|yeah|yep|correct|exactly|s[iíì]|oui|ja|да|はい|是)\b", re.IGNORECASE
)
ALLERGY = re.compile(r"all?erg|anaphyla", re.IGNORECASE)
MANY_VALUED = re.compile(
    r"like|love|enjoy|hobb|interest|allerg|intoleran|skill|pet\b|friend|child|sibling|languages?$"
    r"|speak|play|own|has\b|goal|plan|activit|event|visit|prefer(?:s|ences?)?$|health|condition"
)
WRITTEN_DATE = re.compile(
    rf"\d{{4}}-\d\d(?:-\d\d)?|(?:\d\d?\w{{0,2}} )?\b(?:{'|'.join(calendar.month_name[1:])})\b"
    rf"(?: \d\d?\w{{0,2}}\b)?|\b(?:19|20)\d\d\b|\b(?:{'|'.join(calendar.day_name)})\b"
)
SPEAKER_WORDS = frozenset(["", "i", "me", "we", "user", "the user", "speaker"])


def _roots(text: str) -> set[str]:
    """Terms cut short enough for a word's forms to meet, in most languages."""
    return {term[:5] for term in texts.terms(text)}


def _share(said: str, evidence: set[str], given: set[str]) -> float:
    roots = _roots(WRITTEN_DATE.sub(" ", said)) - given
    return len(roots & evidence) / len(roots) if roots else 0


def _invents_particulars(said: str, background: str) -> bool:
    said = WRITTEN_DATE.sub(" ", said)
    digits = set(re.findall(r"\d+", said.replace(",", "")))
    spelt = any(number.isalpha() for number in texts.numbers(background))
    new_digits = digits - set(re.findall(r"\d+", background.replace(",", "")))
    new_names = {name[:5] for name in texts.names(said)} - _roots(background)
    return bool(new_names or any(len(number) > 2 or not spelt for number in new_digits))


def _evidence(
    item: Item, turns: Sequence[Turn], subject: str
) -> tuple[list[tuple[Turn, str]], str]:
    """The cited turns that have a hand in it, each with its closest sentence; and their words."""
    wanted, is_profile = _roots(f"{item.text} {item.value}"), item.kind in PROFILE_KINDS
    cited, heard = [], []
    for number in sorted({n for n in item.turns if 1 <= n <= len(turns)}):
        turn, before = turns[number - 1], turns[number - 2].text if number > 1 else ""
        if is_profile and turn.role != "user":
            continue
        of_self = is_profile and subject == turn.speaker
        said = own_sentences(turn.text) if of_self else texts.sentences(turn.text)
        quote = max(said, key=lambda sentence: len(_roots(sentence) & wanted), default="")
        if _roots(quote) & wanted or (asks(before) and AFFIRMS.match(quote)):
            cited.append((turn, quote))
            heard += [*said, before if asks(before) or turns[number - 2].role == "user" else ""]
    return cited, " ".join(heard)


def _are_two_roles(item: Item, old: Statement) -> bool:
    """Whether two statements share a name and nothing else, like two things done at one place."""
    subject = texts.terms(old.subject or "")
    shared = (texts.terms(item.text) & texts.terms(old.text)) - subject
    return bool(shared) and shared <= texts.names(item.text) | texts.names(old.text)


def _may_replace(item: Item, subject: str, quotes: str, old: Statement) -> bool:
    announced = item.negated != old.negated or bool(CHANGE.search(quotes))
    shared = texts.terms(f"{item.text} {quotes}") & texts.terms(old.text) - texts.terms(subject)
    if (old.subject or "").casefold() != subject.casefold():
        return announced and old.kind == "note" and bool(shared)
    if texts.terms(item.attribute) == texts.terms(old.attribute or ""):
        if MANY_VALUED.search(item.attribute.lower()) or old.kind == "constraint":
            return announced and bool(gist(old) & texts.terms(f"{item.text} {quotes}"))
        return announced or not _are_two_roles(item, old)
    return announced and bool(shared)


def _repaired(item: Item) -> Item:
    """Two slips that small models make: keeping a question, and calling an allergy a taste."""
    text = " ".join(s for s in texts.sentences(item.text) if not asks(s[-1]))
    is_limit = item.kind in PROFILE_KINDS and ALLERGY.search(text)
    return item.model_copy(update={"text": text, "kind": "constraint" if is_limit else item.kind})


def _draft(
    item: Item, turns: Sequence[Turn], known: Sequence[Statement], background: str
) -> StatementDraft | None:
    speakers = [
        turn.speaker for n, turn in enumerate(turns, 1) if n in item.turns and turn.role == "user"
    ]
    subject = item.subject.strip()
    if subject.casefold() in SPEAKER_WORDS:
        subject = next(iter(speakers), UNNAMED_USER)
    subject = next((name for name in speakers if name.casefold() == subject.casefold()), subject)

    cited, heard = _evidence(item, turns, subject)
    evidence, given = _roots(heard), _roots(subject)
    of_text, of_value = _share(item.text, evidence, given), _share(item.value, evidence, given)
    borne_out = of_text >= 0.6 or (of_text > 1 / 3 and of_value >= 0.5)
    if not cited or not borne_out or _invents_particulars(item.text, background):
        return None

    def chosen(numbers: list[int]) -> list[Statement]:
        return [record for number, record in enumerate(known, 1) if number in numbers]

    quotes = " ".join(quote for _, quote in cited)
    replaced = [old for old in chosen(item.replaces) if _may_replace(item, subject, quotes, old)]
    refused = len(replaced) < len(chosen(item.replaces))
    is_profile = item.kind in PROFILE_KINDS
    lasts = item.days and timedelta(days=min(max(item.days, 1), LONGEST_PASSING_DAYS))
    return StatementDraft(
        kind=cast(StatementKind, item.kind) if is_profile else "note",
        type="general" if is_profile else cast(Type, item.kind),
        text=item.text.strip()[: limits.STATEMENT_CHARS],
        evidence=cited,
        importance=min(item.importance, 1) if item.importance >= 0 else 0,
        subject=subject[: limits.ID_CHARS],
        attribute=item.attribute.replace("_", " ").strip().lower()[: limits.ID_CHARS] or None,
        value=item.value.strip()[: limits.ID_CHARS] or None,
        negated=item.negated,
        exclusive=item.single and not refused and not MANY_VALUED.search(item.attribute.lower()),
        ends=cited[0][0].at + lasts if lasts else None,
        replaces=tuple(old.id for old in replaced),
        cites=tuple(record.id for record in chosen(item.cites) if record not in replaced)
        if speakers
        else (),
    )


def _episode(summary: str, turns: Sequence[Turn], chat: str, notes: bool) -> EpisodeDraft | None:
    spoken = [turn for turn in turns if not texts.is_small_talk(turn.text)]
    said_by_user = set().union(*(texts.terms(t.text) for t in spoken if t.role == "user"))
    substantial = len(said_by_user) >= (3 if notes else 6) and len(texts.terms(summary)) >= 3
    if not substantial or _share(summary, _roots(chat), set()) < 0.3:
        return None
    return EpisodeDraft(summary.strip()[: limits.STATEMENT_CHARS], spoken, EPISODE_IMPORTANCE)


def checked(answer: Answer, turns: Sequence[Turn], known: Sequence[Statement]) -> Drafts:
    chat = " ".join(f"{turn.speaker} {turn.text}" for turn in turns)
    background = " ".join([chat, *(record.text for record in known)])
    items = answer.memories[:MOST_STATEMENTS]
    drafts = [
        draft for item in map(_repaired, items) if (draft := _draft(item, turns, known, background))
    ]
    summary = _episode(replace_surrogates(answer.summary or ""), turns, chat, bool(drafts))
    return Drafts(drafts, [summary] if summary else [])
