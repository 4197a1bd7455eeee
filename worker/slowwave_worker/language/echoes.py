"""Takes a statement's words out of the sentences that say it back, and out of no others."""

import re
from dataclasses import dataclass
from functools import cached_property

from slowwave_worker.language.text import SMALL_TALK, list_items, sentence_spans, terms, word_spans

SCRUBBED = "[…]"
SECOND_PERSON = re.compile(r"\byour?\b", re.IGNORECASE)
CAPITALISED_RUN = re.compile(r"\b[A-ZÀ-ÞА-Я][\w-]+(?: [A-ZÀ-ÞА-Я][\w-]+)*")
BEFORE_A_NAME = SMALL_TALK | {"you", "there", "again", "back", "dear", "mr", "mrs", "ms", "dr"}
# "Ilse, …", "…, Ilse!", "Hi Ilse!", "Dear Ms Marwood,"
ADDRESSED = re.compile(
    rf"(?:^|[,—] ?|\b(?i:{'|'.join(sorted(BEFORE_A_NAME))})\.? )"
    rf"(?=({CAPITALISED_RUN.pattern})\s*(?:[^\w\s'’]|$))"
)


@dataclass(frozen=True)
class Echoes:
    statement: str
    value: str
    attribute: str
    is_users_name: bool

    def scrubbed(self, text: str, *, is_the_reply: bool) -> str:
        """The rest of such a sentence stays: it is most often the answer that the user came for."""
        return "".join(
            self._without_its_words(sentence)
            if self._echoes_later(sentence) or (is_the_reply and self._echoes_in_reply(sentence))
            else sentence
            for sentence in (text[start:end] for start, end in sentence_spans(text))
        )

    def _without_its_words(self, sentence: str) -> str:
        """With the small words between them, so that "allergic to kiwi" leaves one gap."""
        own = terms(f"{self.statement} {self.attribute} {self.value}")
        kept: list[str] = []
        position = 0
        for start, end in word_spans(sentence):
            if terms(sentence[start:end]) & own:
                before = sentence[position:start]
                if not kept or terms(before):
                    kept.append(before)
                position = end
        return SCRUBBED.join([*kept, sentence[position:]])

    def _echoes_in_reply(self, sentence: str) -> bool:
        """In the answer to the very turn that said it, a telling part of the value is enough."""
        whole = terms(self.value)
        return self._has_a_part(sentence) or len(whole & terms(sentence)) > len(whole) / 2

    def _echoes_later(self, sentence: str) -> bool:
        """Anywhere else, the sentence must be about the user, or call them by their name."""
        if self.is_users_name and any(map(self._is_of_the_name, ADDRESSED.findall(sentence))):
            return True
        said, whole = terms(sentence), terms(self.value)
        names_the_attribute = bool(terms(self.attribute) & said)
        return bool(SECOND_PERSON.search(sentence)) and (
            bool(whole and whole <= said) or (names_the_attribute and self._has_a_part(sentence))
        )

    @cached_property
    def _name(self) -> frozenset[str]:
        capitalised = " ".join(CAPITALISED_RUN.findall(self.value))
        return terms(self.value if self.is_users_name else capitalised)

    def _is_of_the_name(self, run: str) -> bool:
        """True of "Ilse" and "Hi Ilse", for Ilse Marwood; not of "Ilse Aichinger"."""
        said = terms(run)
        return bool(said & self._name) and said <= self._name | terms(" ".join(BEFORE_A_NAME))

    def _has_a_part(self, sentence: str) -> bool:
        """One item of a list, or one word of a name."""
        items = filter(None, map(terms, list_items(self.value)))
        # Any word has a capital at the start of a sentence.
        runs = [run[0] for run in CAPITALISED_RUN.finditer(sentence) if run.start()]
        runs += ADDRESSED.findall(sentence)
        return any(item <= terms(sentence) for item in items) or any(
            map(self._is_of_the_name, runs)
        )
