"""Finding what something is called in a text, whatever its case, ending or article."""

import re
from collections.abc import Iterator

from slowwave_worker.language.text import STOP_WORDS, stem, words

# Pronouns, possessives and articles tell no entity from another. One that is missing here only
# makes a name harder to find: "mi hermana" would not be found in "su hermana".
NAMES_IF_CAPITALISED = frozenset(["will", "don", "ella", "elle", "ela", "les", "lei", "ma"])
POINTING_WORDS = (STOP_WORDS - NAMES_IF_CAPITALISED) | frozenset(
    """el él la los las ellos ellas mi mis tu tus su sus un una nuestro nuestra
    der die das dem den des er sie es ihr ihre ihm ihn ein eine mein meine meinem meinen meiner
    meines le il ils elles lui mon mes une ele meu minha
    他 她 它 我 他们 她们 彼 彼女 私""".split()
)
UNSPACED_POSSESSIVE = re.compile("[我你他她]们?的|我们?(?=.)|(?:私|僕|うち)の")
INDEXED_TERMS = 4


def key_of(name: str) -> str:
    """The same for "My sister's" and "sister". Empty for "she"."""
    return " ".join(
        stem(word)
        for word in words(UNSPACED_POSSESSIVE.sub(" ", name))
        if word not in POINTING_WORDS and (word not in NAMES_IF_CAPITALISED or word.title() in name)
    )


def holds(text: str, name: str) -> bool:
    key = key_of(name)
    return bool(key) and f" {key} " in f" {key_of(text)} "


def is_description(name: str) -> bool:
    """Whether it is like "my sister", which means someone else in each speaker's mouth."""
    parts = name.split()
    return parts[0].islower() or parts[-1].islower()


def index_key(name: str) -> str:
    return " ".join(key_of(name).split()[:INDEXED_TERMS])


def phrases(text: str) -> Iterator[str]:
    """The `index_key` of every name that the text could hold."""
    terms = key_of(text).split()
    for size in range(1, INDEXED_TERMS + 1):
        yield from (" ".join(terms[start : start + size]) for start in range(len(terms) - size + 1))
