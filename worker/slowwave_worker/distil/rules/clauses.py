"""English grammar, as far as the rules distiller needs it: clauses, and where a value ends."""

import re
from collections.abc import Iterator


def _verbose(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.IGNORECASE)


CLAUSE_BREAK = _verbose(
    r"""(?:,?\ (?:and|but)|[;:]|\ [-–—]+|—|,)\ ?
        (?=(?:I|im|ive|my|we)\b(?!\ (?:find|think|feel|believe)))
      | ,?\ and\ (?=(?P<same_subject>work\ (?:at|as|for)|live\ in|speak|own|am)\ )
      | [,;]?\ (?:so|and|[-–—])\ (?=(?:can\ you|could|what|any\ \w+\?|how|where|which|please)\b)
      | [,;]\ (?=(?:can|could|would|should|will|is|are|does|do|what|any|how|where|please)\b)"""
)
LEAD_IN = _verbose(
    r"""(?:[-*•][ ]
      | (?:by\ the\ way|btw|fyi|oh|ah|well|also|and|but|so|actually|anyway|p\.?s\.?|honestly
          |personally|yes|yeah|yep|no|ok|okay|hi|hey|hello|thanks|please|now|these\ days|nowadays
          |again|update|just\ so\ you\ know|for\ the\ record|as\ I\ said|reminder|today|yesterday
          |last\ \w+|this\ \w+(?=,?\ (?:I|we)\b)|(?:remember|note)(?:\ that)?(?=,?\ I\b))[,:!]?[ ]
      | (?:since|because)\ (?=Im?\b)
      | (?:due\ to|because\ of|as\ an?|for\ \w+\ reasons|when|after)\b[^,]{0,80},[ ]
    )*"""
)
# As people type: "ive got", "cant have dairy", "allergic to nuts btw".
TYPED = (
    (_verbose(r"^(?:(?:it\ )?turns\ out,?\ (?=i'?m\ ))"), ""),
    (_verbose(r"^(?:ive\ |i\ (?=got\ an?\ )|(?=got\ an?\ ))"), "I've "),
    (_verbose(r"^(?=can'?t\ (?:eat|have|drink|stand)\ )"), "I "),
    (_verbose(r"^(?=(?:\w+ly\ )?allergic\ to\ |\w+\ intolerant\b)"), "I'm "),
    (_verbose(r"(?<=\w),\ \w+\ intolerant$"), ""),
    (_verbose(r",?\ (?:btw|fyi|lol|tho|though|tbh|by\ the\ way|unfortunately)\W*$"), ""),
)
# "I have sensitive skin and avoid perfume": the statement follows its reason.
CONSEQUENCE = _verbose(
    r""",?\ so\ I\ |\ and\ (?=(?:\w+ly\ )?(?:avoid|prefer|refuse|need\ to|can|will|only|never))"""
)
VALUE_END = _verbose(
    r"""[;:!(] | \.(?!\w) | \ ?[-–—][ ]
      | ,\ (?:it|so|but|which|they|the|that|he|she|even|especially|including|thanks|please)\b
      | \ (?:because|since|as|due\ to|but|so|though|over|rather\ than|instead|any\ ?more|now
          |btw|these\ days|nowadays|again|too$|at\ all|very\ much|a\ lot|after\ all|yesterday|today
          |(?:last|this)\ (?:week|month|year|night|\w+day)\w*|tomorrow|until
          |and\ (?:I|it|am|will|\w+ly|prefer|avoid|find|can\w*))\b"""
)
AFTER_A_NAME = re.compile(
    r",(?! [A-Z]).*| (?:with|at|for|in|on|to|and|a|two|three|\d+|where|which|from)\b.*"
)
# A value that points at the chat itself means nothing once the chat is over.
POINTS_AT_THE_CHAT = _verbose(
    r"""(?:to\ )?(?:it|its|that|this|these|those|them|they|him|her|his|their|how|what|when|where
        |the\ (?:way|thought|first|second|third|last|latter|former|hard\ way|\w+\ one)|option|know
        |ask|see|hear\w*|mind|both|either|neither|one|all\ of|if|not|about)\b
      | .*\b(?:you|your|above|this|these|idea$|suggestion$)\b"""
)
# "I love the blue one!" is praise for something just offered or shown.
ABOUT_A_PROPOSAL = _verbose(r"(?:all\ )?the\ ")


def clauses(sentence: str) -> Iterator[tuple[str, str]]:
    """Each clause as it was written, and as it reads alone."""
    start, subject = 0, ""
    for cut in CLAUSE_BREAK.finditer(sentence):
        yield (clause := sentence[start : cut.start()]), subject + clause
        start, subject = cut.end(), "I " if cut["same_subject"] else ""
    yield sentence[start:], subject + sentence[start:]


def assertions(clause: str) -> Iterator[str]:
    """The clause from each point at which a statement may begin."""
    plain = LEAD_IN.sub("", clause.replace("’", "'"), count=1)
    for typed, written in TYPED:
        plain = typed.sub(written, plain)
    yield plain
    if plain[:2].lower() in ("i ", "i'"):
        yield from (f"I {plain[found.end() :]}" for found in CONSEQUENCE.finditer(plain))
