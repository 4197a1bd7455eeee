"""Sentences, passages, words and terms: what the other rules need to know about text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from os.path import commonprefix

import Stemmer

PASSAGE_CHARS = 600

SENTENCE_END = re.compile(
    r"[.!?…](?<!\b(?:Dr|Mr|Ms|St|vs).)(?<!\b(?:Mrs|e\.g|i\.e).)[\"'”’)]?[ \t]+|[。！？।\n]\s*"
)
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
# A word keeps the signs that make it another name: C, C++ and C#.
WORD = re.compile(rf"([^\W_{UNSPACED}]+(?:[+#]{{1,2}}(?!\w))?)(?:['’][a-z]+)?")
INFLECTION = re.compile(r"(?:ies|ied|ings?|ed|es|(?<!s)s|e|y)$")
SNOWBALL = Stemmer.Stemmer("english", 0)
STEMMER_VERSION = f"snowball {Stemmer.version()}"
NUMBER = re.compile(
    r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty)\b"
)
LIST_BREAK = re.compile(r",| and | or ")
NAME = re.compile(r"(?<=[\w,;:] )[A-ZÀ-ÞА-Я][\w+#-]*")
NEGATION = re.compile(
    r"\b(?:not?|never|none|cannot|without|non|nicht|kein\w*|pas|nunca|não|niet|не|нет)\b"
    r"|n['’]t\b|[不没無无]|ない|ません",
    re.IGNORECASE,
)

STOP_WORDS = frozenset(
    """a about after again all also am an and any anymore are as at be because been before being
    but by can could did do does doing for from had has have having he her here hers him his how i
    if in into is it its just me more most much my myself of on or our ours out over really she
    should so some such than that the their them then there these they this those to too up us user
    very was we were what when where which while who whom why will with would you your yours
    not no never don doesn didn isn aren won""".split()
)
SMALL_TALK = frozenset(
    """hi hello hey hiya yo morning afternoon evening night good goodbye bye later see ya soon take
    care thanks thank thx ty cheers ok okay k kk sure yes yeah yep yup nope nah maybe hm hmm oh ah
    wow lol haha cool great nice fine awesome perfect alright right got sounds welcome please noted
    sorry problem worries lot well today going talk""".split()
)


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends. Together the spans cover the text."""
    start = 0
    for end in SENTENCE_END.finditer(text):
        yield start, end.end()
        start = end.end()
    if start < len(text):
        yield start, len(text)


def sentences(text: str) -> list[str]:
    return [found for start, end in sentence_spans(text) if (found := text[start:end].strip())]


def passage_starts(text: str, size: int = PASSAGE_CHARS) -> list[int]:
    """Where to cut a text into passages of about `size` characters, between sentences."""
    starts = [0]
    for start, end in sentence_spans(text) if len(text) > size else ():
        if end - starts[-1] > size and start - starts[-1] > size // 4:
            starts.append(start)
        while end - starts[-1] > size * 3 // 2:
            limit = starts[-1] + size
            starts.append(text.rfind(" ", limit - size // 4, limit) + 1 or limit)
    return starts


def passage_spans(text: str) -> list[tuple[int, int]]:
    return list(pairwise([*passage_starts(text), len(text)]))


def words(text: str) -> list[str]:
    """Lower-case words without their clitics; pairs of characters where a script has no spaces."""
    text = text.casefold()
    runs = [] if text.isascii() else UNSPACED_RUN.findall(text)
    return WORD.findall(text) + [run[i : i + 2] for run in runs for i in range(len(run) - 1 or 1)]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `words` lies, in order. Pairs of characters overlap."""
    runs = (run.span() for run in UNSPACED_RUN.finditer(text))
    pairs = [(i, min(i + 2, end)) for at, end in runs for i in range(at, max(end - 1, at + 1))]
    return sorted([*(word.span() for word in WORD.finditer(text)), *pairs])


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    """The same for a word's inflections, and different for words that only share a root.

    Snowball alone makes "animals" and "animation" one word, so what it cut is kept, uninflected.
    """
    root: str = SNOWBALL.stemWord(word)
    cut = INFLECTION.sub("", word[len(commonprefix([word, root])) :])  # noqa: RUF071
    return root if len(cut) < 2 else f"{root}-{cut}"


def terms(text: str) -> frozenset[str]:
    """The stems of the words that carry a text's meaning."""
    return frozenset(map(stem, set(words(text)) - STOP_WORDS))


def is_small_talk(text: str) -> bool:
    """Whether a text is only greetings, thanks and the like."""
    if len(text) > 80:
        return not text.strip()
    said = set(words(text)) - STOP_WORDS
    return said <= SMALL_TALK


def list_items(text: str) -> list[str]:
    return LIST_BREAK.split(text)


def numbers(text: str) -> set[str]:
    return set(NUMBER.findall(text.lower()))


def names(text: str) -> frozenset[str]:
    """The terms that are capitalised in mid-sentence."""
    return terms(" ".join(NAME.findall(text)))


def differ_in_particulars(one: str, other: str) -> bool:
    """Whether one of two texts has a number or a name that the other lacks."""
    return numbers(one) != numbers(other) or bool(
        names(one) - terms(other) or names(other) - terms(one)
    )


def differ_in_negation(one: str, other: str) -> bool:
    return bool(NEGATION.search(one)) != bool(NEGATION.search(other))


def differ_in_detail(one: str, other: str) -> bool:
    """Whether two like texts differ in a number, a name or a negation, which embeddings blur."""
    return differ_in_negation(one, other) or differ_in_particulars(one, other)
