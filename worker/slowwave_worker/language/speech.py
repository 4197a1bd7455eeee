"""Tells a speaker's own assertions from what they quote, paste, suppose or ask."""

import re
from functools import lru_cache
from itertools import chain, pairwise

from slowwave_worker.language.text import sentences

CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
QUOTATION = re.compile(
    r""""[^"]{1,2000}"|“[^“”]{1,2000}”|«[^«»]{1,2000}»|「[^「」]{1,2000}」
    |(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,2000}+['’](?!\w)""",
    re.VERBOSE,
)
WHOLLY_QUOTED = re.compile(r'\s*["“]([^"“”]+)["”]\s*')
FIRST_PERSON = re.compile(r"\b(?:I|my|me|mine|we|our|us)\b", re.IGNORECASE)
EDITING = (
    r"translate|proofread|rewrite|rephrase|paraphrase|reword|correct|summari[sz]e|edit|improve"
    r"|revise|check|classify"
)
A_TEXT = (
    r"e-?mail|letter|message|essay|text|bio|review|story|poem|sentence|paragraph|draft|script"
    r"|lyrics|quote|passage|dialogue"
)
WROTE = r"wrote|writes|texted|emailed|replied|posted"
# What follows one of these, up to an aside, is someone else's text or a made-up one.
PASTED = re.compile(
    rf"""\b(?:{EDITING}|{A_TEXT}|{WROTE}|said|says|reads|sent|asked|grammar|following|example)s?\b
        [^.!?\n]{{0,80}}:(?!//|\d)  # not the colon of a link, or of 10:30
      | ^(?:(?!\b(?:I|we)\b).){{0,40}}\b(?:{WROTE})\b[^.!?\n]{{0,30}}[ ][-–—][ ]
      | \b(?:pretend|role-?play|in[ ]character)\b
      | (?:^|(?<=[.!?][ ]))(?:let['’]s[ ]|now[ ])?(?:imagine|suppose|say|assume|hypothetically)\b
      | ^(?:please[ ])?(?:translate|proofread|rephrase|paraphrase|reword)\b
      | ^(?:here|this|below)(?:['’]s|[ ]is)[ ]what[ ](?!I[ ]|we[ ])|^from[ ][^:.!?\n]{{1,40}}:
      | ^Dear[ ]\w""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
# And so is what follows a line that ends in one of these sentences.
INTRODUCTION = re.compile(
    rf"""(?: (?:^|please[ ]|you[ ]|help[ ]me[ ])(?:{EDITING})
          | ^(?:here['’]?s|(?:here|this|below)[ ]is)[ ](?:the|an?|his|her|their)
        )\b.{{0,40}}\b(?:{A_TEXT})s?\b""",
    re.VERBOSE | re.IGNORECASE,
)
# After `said: "…"`, a new sentence is the speaker's own again.
COLON_OF_A_QUOTATION = re.compile(r':\s?(?=["“][^"“”]{1,2000}["”]\W{1,3}[A-Z])')
ASIDE = re.compile(r"\b(?:(?:By the way|BTW|Btw|FYI|Anyway|Unrelated|[Oo]h,? and)\b|Also,|P\.?S\b)")
# The word ends its clause: not "joking about it upsets me".
JOKE = (
    r"(?<!not )(?<!no )\b(?:(?:just |only )?(?:kidding|joking)|(?-i:[jJ]/?k))"
    r"(?= ?(?:[^\w ]|$)| (?:lol|(?:ha)+|obviously|of course|I|im)\b)"
)
JOKING = re.compile(rf"{JOKE}|\byeah,? right\b", re.IGNORECASE)
TAKING_BACK = re.compile(rf"\W*(?:(?:(?:ha)+|lol|nah|no(?=,)|I'?m|I was)\W+)*{JOKE}", re.IGNORECASE)
SUPPOSED = re.compile(
    r"^(?:if|unless|what if)\b|(?<!even )\b(?:if|wish|whether|as though) (?:I|we)\b", re.IGNORECASE
)
HEARSAY = re.compile(
    r"""\b(?:said|says|claims?|claimed|thinks|wrote|assumes?|told[ ]\w+|tell[ ]\w+|saying)
        ,?[ ](?:that[ ])?(?:I|my|we)\b
      | \b(?:goes|went|(?:was|is)[ ]like),[ ](?:I|my|we)\b""",
    re.VERBOSE | re.IGNORECASE,
)
# Wide on purpose: it retires nothing, and only lets a sentence be shown beside an older one.
SIGN_OF_CHANGE = re.compile(
    r"""\b(?:no[ ]longer|any[ ]?more|instead|mov(?:ed|ing)|migrated|switch(?:ed|ing)|changed|left
    |quit|stopped|sold|replaced|dropped|g[ai]ven?[ ](?:\w+[ ])?(?:up|away)|promoted|actually
    |correction|used[ ]to|started|again|now|nowadays|these[ ]days|after[ ]all|turn(?:s|ed)[ ]out
    |new|current|back[ ](?:to|on|in)|(?:gone|went)[ ]off|\w+ed[ ](?:away|off|up)|died|lost|relocated
    |joined|became|finally|got[ ]rid|outgr[eo]wn?|retired|resigned|laid[ ]off|fired)\b""",
    re.VERBOSE | re.IGNORECASE,
)
QUESTION_CLAUSE = re.compile(r"(?:^|[,;:—]| - | so )[^,;:—]*[?？]$")
# A question can tell something too: "any good gyms, now that I live in York?"
TAKEN_AS_GIVEN = re.compile(
    r"\b(?:(?:(?:now|given)(?: that)?|since|because) (?:I|we|my|our)|(?:my|our) new)\b",
    re.IGNORECASE,
)
LONGEST_REMARK, BRIEF_TURN = 300, 200


def _masked(match: re.Match[str]) -> str:
    # A quoted title belongs to its sentence; quoted speech does not.
    speech = match.re is CODE_BLOCK or FIRST_PERSON.search(match[0]) or len(match[0]) > 60
    return "\n" if speech else match[0]


def takes_back(text: str) -> bool:
    """Whether it opens by calling the sentence before it a joke."""
    return bool(TAKING_BACK.match(text))


@lru_cache(maxsize=64)
def _in_earnest(text: str) -> tuple[str, ...]:
    """The sentences that are not pasted, supposed or joked, word for word."""
    if whole := WHOLLY_QUOTED.fullmatch(text):
        text = whole[1]
    text = COLON_OF_A_QUOTATION.sub(" ", CODE_BLOCK.sub(_masked, text))
    text = QUOTATION.sub(_masked, text)
    *lines, last = map(sentences, ASIDE.sub(r"\n\g<0>", text).strip().split("\n"))
    introductions = {line[-1] for line in lines if line and INTRODUCTION.search(line[-1])}
    own, pasted = [], False
    for sentence, following in pairwise(chain(*lines, last, [""])):
        pasted = pasted and not ASIDE.match(sentence)
        pasted = pasted or sentence in introductions or bool(PASTED.search(sentence))
        is_joke = takes_back(following) or (JOKING.search(sentence) and not takes_back(sentence))
        if not (pasted or is_joke or SUPPOSED.search(sentence)):
            own.append(sentence)
    return tuple(own)


def own_sentences(text: str) -> list[str]:
    """The sentences that the speaker means as their own."""
    return [sentence for sentence in _in_earnest(text) if not HEARSAY.search(sentence)]


def remarks(text: str) -> list[str]:
    """The sentences, less what they merely ask, in which the speaker may tell of themselves.

    Hearsay is among them ("the doctor says I can"): a remark is shown, not believed.
    """
    short = (sentence for sentence in _in_earnest(text) if len(sentence) <= LONGEST_REMARK)
    told = (s if TAKEN_AS_GIVEN.search(s) else QUESTION_CLAUSE.sub("", s) for s in short)
    is_brief = len(text) <= BRIEF_TURN  # where people leave out the "I"
    return [remark for remark in told if remark and (is_brief or FIRST_PERSON.search(remark))]
