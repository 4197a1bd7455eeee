"""The distiller that needs no model. It keeps the user's own English sentences, and few of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta

from slowwave_worker.distil.claims import Claim, Distillate
from slowwave_worker.distil.phrasings import PHRASINGS, Phrasing
from slowwave_worker.rules import dates
from slowwave_worker.rules.record import Record
from slowwave_worker.rules.speech import own_sentences
from slowwave_worker.rules.text import is_small_talk, terms

LONGEST_CLAUSE = 400
EPISODE_TURNS = 4
EPISODE_SENTENCES = 3
EPISODE_IMPORTANCE = 0.4
IMPORTANCE = {"constraint": 0.9, "decision": 0.7, "expertise": 0.7, "fix": 0.7, "context": 0.5}
USUAL_IMPORTANCE = 0.6

CLAUSE_BREAK = re.compile(
    r"""(?:,?[ ](?:and|but)|[;:]|[ ][-–—]+|—|,)[ ]?(?=(?:I|my|we)\b(?![ ](?:find|think|feel|believe)))
      | ,?[ ]and[ ](?=(?P<same_subject>work[ ](?:at|as|for)|live[ ]in|speak|own|am)[ ])
      | [,;]?[ ](?:so|and|[-–—])[ ](?=(?:can|could|what|any|how|where|which|please)\b)
      | [,;][ ](?=(?:can|could|would|what|any|how|where|do[ ]you|please)\b)""",
    re.VERBOSE | re.IGNORECASE,
)
LEAD_IN = re.compile(
    r"""(?:[-*•][ ]|(?:by[ ]the[ ]way|btw|fyi|oh|ah|well|also|and|but|so|actually|anyway|honestly
        |personally|yes|yeah|yep|no|ok|okay|hi|hey|hello|thanks|please|now|these[ ]days|nowadays
        |just[ ]so[ ]you[ ]know|for[ ]the[ ]record|as[ ]I[ ]said|again|update|reminder|today|yesterday
        |last[ ]\w+|this[ ]\w+(?=,?[ ](?:I|we)\b)|(?:remember|note)(?:[ ]that)?(?=,?[ ]I\b))[,:!]?[ ]
      |(?:due[ ]to|because[ ]of|as[ ]an?|for[ ]\w+[ ]reasons|when|after)\b[^,]{0,80},[ ])*""",
    re.VERBOSE | re.IGNORECASE,
)
VALUE_END = re.compile(
    r"""[;:!(]|\.(?!\w)|,(?![^,]{1,40}(?:,|[ ](?:and|or)[ ]))|[ ][-–—][ ]|[ ](?:because|since|as|due[ ]to|but|so|though|over
    |rather[ ]than|instead|any[ ]?more|these[ ]days|now|nowadays|again|too$|at[ ]all|very[ ]much|a[ ]lot
    |after[ ]all|last[ ]\w+|this[ ]\w+|yesterday|today|until|and[ ](?:I|it|am|will|\w+ly|prefer|avoid|find|can\w*))\b""",
    re.VERBOSE | re.IGNORECASE,
)
AFTER_A_PLACE = re.compile(r" (?:with|for|in|on|to|and|a|two|three|\d+|where|which|from)\b.*")
# A value that points at the chat itself means nothing once the chat is over.
POINTS_AT_THE_CHAT = re.compile(
    r"""(?:to[ ])?(?:it|its|that|this|these|those|them|they|him|her|his|their|you|your|how|what|when
    |where|the[ ](?:way|idea|sound|look|first|second|third|last|latter|former|\w+[ ]one)|option
    |know|ask|see|hear\w*|mind|both|either|neither|one|all[ ]of|if|not|about)\b
    |.*\b(?:you|your|above|this[ ](?:one|code|function|file|version|answer|time|task))\b""",
    re.VERBOSE | re.IGNORECASE,
)
FOR_A_WHILE = re.compile(
    r"\b(?:today|tonight|this (?:week|weekend|month)|until \w+|for (?:now|the (?:day|week|weekend)"
    r"|a (?:week|few days))|right now|at the moment)\b",
    re.IGNORECASE,
)
NOT_A_HOUSE_MOVE = re.compile(
    r"\b(?:years ago|in (?:19|20)\d\d|when I was|as a (?:kid|child)|from (?-i:[a-z])|code|server|app"
    r"|database|version|framework|cloud|api|project|stack|repo|editor|laptop|plan|tab|(?-i:[A-Z]\w*[A-Z\d]\w*)"
    r"|python|rust|postgres|linux|docker|kubernetes|react|azure|mac|windows|android|redis|vim)\b",
    re.IGNORECASE,
)
REPLACING = re.compile(r"\b(?:instead|now|after all|replace)\b", re.IGNORECASE)


def _clauses(sentence: str) -> Iterator[tuple[str, str]]:
    """Each clause as it was written, and as it reads alone."""
    start, subject = 0, ""
    for cut in CLAUSE_BREAK.finditer(sentence):
        yield (clause := sentence[start : cut.start()]), subject + clause
        start, subject = cut.end(), "I " if cut["same_subject"] else ""
    yield sentence[start:], subject + sentence[start:]


def _ends(clause: str, said: datetime) -> datetime | None:
    """When a passing state is over."""
    if not (marker := FOR_A_WHILE.search(clause)):
        return None
    named = dates.periods(clause[marker.start() :], said.date())
    last = max((period.last for period in named), default=said.date() + timedelta(days=6))
    return datetime.combine(max(last, said.date()) + timedelta(days=1), time(), said.tzinfo)


def _claim(
    turn: Record, quote: str, clause: str, rule: Phrasing, found: re.Match[str]
) -> Claim | None:
    parts = found.groupdict()
    value = parts["value"].strip()
    if rule.attribute:
        value = VALUE_END.split(value, maxsplit=1)[0].strip()
    if rule.attribute in ("lives in", "works at", "is in", "is from", "name"):
        value = AFTER_A_PLACE.sub("", value)
    is_move = rule.attribute == "lives in" and re.search("moved|relocated", found[0], re.IGNORECASE)
    lasting = rule.kind == "note" or is_move or rule.attribute == "allergic to"
    ends = None if lasting else _ends(clause, turn.at)
    if (
        not terms(value)
        or (rule.type != "fix" and rule.attribute and POINTS_AT_THE_CHAT.match(value))
        or (rule.attribute is None and len(terms(value)) < 2)
        or (rule.attribute == "is in" and ends is None)
        or (is_move and NOT_A_HOUSE_MOVE.search(clause))
    ):
        return None
    return Claim(
        kind=rule.kind,
        type=rule.type,
        text=clause,
        evidence=[(turn, quote)],
        importance=IMPORTANCE.get(rule.kind) or IMPORTANCE.get(rule.type, USUAL_IMPORTANCE),
        subject=turn.speaker,
        attribute=rule.attribute and rule.attribute.format(**parts).lower(),
        value=value.rstrip(".!"),
        negated=rule.negated or bool(parts.get("not")),
        exclusive=rule.exclusive
        or (
            rule.kind != "preference"
            and bool(REPLACING.search(clause))
            and rule.attribute in ("{what}", "occupation", "diet")
        ),
        ends=ends,
    )


def claims_in(turn: Record) -> Iterator[Claim]:
    for sentence in own_sentences(turn.text):
        for quote, clause in _clauses(sentence):
            if len(clause) > LONGEST_CLAUSE or clause.endswith("?"):
                continue
            plain = clause.replace("’", "'")
            lead_in = LEAD_IN.match(plain)
            for rule in PHRASINGS:
                found = rule.pattern.match(plain, lead_in.end() if lead_in else 0)
                if found and (claim := _claim(turn, quote, clause, rule, found)):
                    yield claim
                    break


def episode(turns: Sequence[Record], covered: Sequence[str] = ()) -> Claim | None:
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
    return Claim(
        kind="episode",
        type="context",
        text=" … ".join(sentence for sentence in said if sentence in picked),
        evidence=[(turn, "") for turn in spoken],
        importance=EPISODE_IMPORTANCE,
    )


class RulesDistiller:
    name = "rules"
    calls_a_model = False

    def distil(self, turns: Sequence[Record], known: Sequence[Record]) -> Distillate:
        claims = [claim for turn in turns if turn.role == "user" for claim in claims_in(turn)]
        summary = episode(turns, [claim.evidence[0][1] for claim in claims])
        return Distillate([*claims, *filter(None, [summary])])
