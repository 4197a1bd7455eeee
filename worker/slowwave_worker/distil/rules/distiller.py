"""The distiller that needs no model. It keeps the user's own English sentences, and few of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import islice, zip_longest

from slowwave_worker.distil.drafts import (
    MOST_STATEMENTS,
    Drafts,
    EpisodeDraft,
    Exchange,
    Shown,
    StatementDraft,
)
from slowwave_worker.distil.rules.clauses import (
    ABOUT_A_PROPOSAL,
    AFTER_A_NAME,
    POINTS_AT_THE_CHAT,
    VALUE_END,
    assertions,
    clauses,
)
from slowwave_worker.distil.rules.phrasings import PHRASINGS, Phrasing
from slowwave_worker.distil.rules.places import is_a_place
from slowwave_worker.domain.episode import BETWEEN_EXTRACTS
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.segment import Waiting, next_cut
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language import dates
from slowwave_worker.language.speech import own_sentences, takes_back
from slowwave_worker.language.text import is_small_talk, sentences, terms

LONGEST_CLAUSE = 400
EPISODE_TURNS = 4
EPISODE_SENTENCES = 3
EPISODE_IMPORTANCE = 0.4
IMPORTANCE = {"constraint": 0.9, "decision": 0.7, "expertise": 0.7, "fix": 0.7, "context": 0.5}
USUAL_IMPORTANCE = 0.6

FOR_A_WHILE = re.compile(
    r"\b(?:today|tonight|tomorrow|this (?:week|weekend|month)|until \w+|right now|at the moment"
    r"|for (?:now|a week|a few days|the (?:day|week|weekend|(?P<season>summer|winter))))\b",
    re.IGNORECASE,
)
REPLACING = re.compile(r"\b(?:instead|now|after all)\b", re.IGNORECASE)
ADDING = re.compile(r"\b(?:also|too|as well|on the side|part[ -]time)\b", re.IGNORECASE)


def _ends(clause: str, said: datetime) -> datetime | None:
    """When a temporary state is over."""
    if not (marker := FOR_A_WHILE.search(clause)):
        return None
    named = dates.periods(clause[marker.start() :], said.date())
    usual = timedelta(days=90 if marker["season"] else 6)
    last = max((period.last for period in named), default=said.date() + usual)
    return datetime.combine(max(last, said.date()) + timedelta(days=1), time(), said.tzinfo)


def _value(rule: Phrasing, found: re.Match[str]) -> str | None:
    """What the statement is about, unless it would mean nothing outside this chat."""
    value = found["value"].strip().rstrip(".!")
    if rule.attribute is None:
        vague = rule.kind == "note" and rule.type != "fix" and POINTS_AT_THE_CHAT.match(value[:15])
        return None if vague or len(terms(value)) < 2 else value
    value = VALUE_END.split(value, maxsplit=1)[0].strip(" ,")
    value = AFTER_A_NAME.sub("", value) if rule.named else value
    if rule.known_place and not is_a_place(value):
        return None
    polite = rule.attribute == "likes" and not rule.negated and ABOUT_A_PROPOSAL.match(value)
    if (polite and found.string.endswith("!")) or POINTS_AT_THE_CHAT.match(value):
        return None
    return value if terms(value) else None


def _draft(
    turn: Turn, quote: str, clause: str, rule: Phrasing, found: re.Match[str]
) -> StatementDraft | None:
    value, ends = _value(rule, found), None if rule.lasting else _ends(clause, turn.at)
    if value is None or (rule.only_temporary and ends is None):
        return None
    exclusive = rule.exclusive or (rule.exclusive_now and bool(REPLACING.search(clause)))
    is_denial = bool(found.groupdict().get("not"))
    # "I'm not allergic to eggs" forbids nothing.
    kind = "fact" if is_denial and rule.kind == "constraint" else rule.kind
    return StatementDraft(
        kind=kind,
        type=rule.type,
        text=clause,
        evidence=[(turn, quote)],
        importance=IMPORTANCE.get(kind) or IMPORTANCE.get(rule.type, USUAL_IMPORTANCE),
        subject=turn.speaker,
        attribute=rule.attribute and rule.attribute.format(**found.groupdict()).lower(),
        value=value,
        negated=rule.negated or is_denial,
        exclusive=exclusive and not ADDING.search(clause),
        ends=ends,
    )


def statements_in(
    turn: Turn, phrasings: Sequence[Phrasing] = PHRASINGS
) -> Iterator[StatementDraft]:
    """At most one draft for each clause: the first that a phrasing gives."""
    for sentence in own_sentences(turn.text):
        for quote, clause in clauses(sentence):
            if len(clause) <= LONGEST_CLAUSE and not clause.endswith("?"):
                readings = (
                    _draft(turn, quote, clause, rule, found)
                    for assertion in assertions(clause)
                    for rule in phrasings
                    if (found := rule.pattern.match(assertion))
                )
                yield from islice(filter(None, readings), 1)


def _meant(turns: Sequence[Turn]) -> Iterator[StatementDraft]:
    """Their statements, less those of a last sentence that the next turn calls a joke."""
    for turn, reply in zip_longest(turns, turns[1:]):
        is_taken_back = reply and reply.speaker == turn.speaker and takes_back(reply.text)
        joke = "".join(sentences(turn.text)[-1:]) if is_taken_back else ""
        yield from (d for d in statements_in(turn) if not any(q in joke for _, q in d.evidence))


def episode(turns: Sequence[Turn], covered: Sequence[str] = ()) -> EpisodeDraft | None:
    """The user's most central sentences, if there was enough talk. `covered` ones are left out."""
    spoken = [turn for turn in turns if turn.role == "user" and not is_small_talk(turn.text)]
    said = {
        sentence: found
        for turn in spoken
        for sentence in own_sentences(turn.text[:2000])
        if len(sentence) < 250 and len(found := terms(sentence)) >= 3
    }
    if len(spoken) < EPISODE_TURNS - bool(covered) or len(said) < 3:
        return None
    weight = Counter(term for found in said.values() for term in found)
    left = [sentence for sentence in said if not any(quote in sentence for quote in covered)]
    picked: set[str] = set()
    for _ in left[:EPISODE_SENTENCES]:
        best = max(left, key=lambda s: sum(weight[term] for term in said[s]) / len(said[s]) ** 0.5)
        picked.add(best)
        left.remove(best)
        for term in said[best]:
            weight[term] = 0
    if not picked:
        return None
    text = BETWEEN_EXTRACTS.join(sentence for sentence in said if sentence in picked)
    return EpisodeDraft(text, spoken, EPISODE_IMPORTANCE)


class RulesDistiller:
    name = "rules"

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def distil(self, shown: Shown, exchanges: list[Exchange]) -> Drafts:
        """It is given several segments' turns at once, and reads each segment by itself."""
        drafts, turns, waiting = Drafts(), shown.turns, [*map(Waiting.of, shown.turns)]
        while waiting:
            size = len(next_cut(waiting, self._policy, flushed=0).turns)
            segment, turns, waiting = turns[:size], turns[size:], waiting[size:]
            meant = _meant([turn for turn in segment if turn.role == "user"])
            found = sorted(meant, key=lambda draft: draft.kind != "constraint")[:MOST_STATEMENTS]
            quotes = [quote for draft in found for _, quote in draft.evidence]
            drafts.statements += found
            drafts.episodes += filter(None, [episode(segment, quotes)])
        return drafts
