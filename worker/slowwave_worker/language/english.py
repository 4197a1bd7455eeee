"""Whether a text is in English: a quick guess, good enough to count turns by."""

import re

from slowwave_worker.language.text import STOP_WORDS

SAMPLE_CHARS = 200
LETTERS = re.compile(r"[^\W\d_]+")
PAST_LATIN = re.compile(r"[^\W\d_\x00-\u024f]")
# Among the commonest words of German, Dutch, the Romance languages and Indonesian.
FOREIGN_WORDS = frozenset(
    """ich der das und ist nicht ein eine mit mein meine habe wie du ik het een niet mijn el la los
    las que en es una por para mi de je le les et est pas il che di sono non um uma eu meu saya
    yang""".split()
)
SHARED_WORDS = frozenset("a also am an as do he in me no on so to was will".split())
ENGLISH_WORDS = STOP_WORDS - SHARED_WORDS


def is_english(text: str) -> bool | None:
    """None where there is too little to go on, as in "ok", a number or a line of code."""
    sample = text[:SAMPLE_CHARS].lower()
    words = LETTERS.findall(sample)
    if len(PAST_LATIN.findall(sample)) > sum(map(len, words)) / 3:
        return False
    english = sum(word in ENGLISH_WORDS for word in words)
    foreign = sum(word in FOREIGN_WORDS or not word.isascii() for word in words)
    return None if english == foreign else english > foreign
