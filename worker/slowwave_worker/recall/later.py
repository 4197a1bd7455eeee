"""Writes a memory's later words. They go on its own line, so that no budget can part the two."""

from collections.abc import Callable

from slowwave_worker.domain.base import LaterWords
from slowwave_worker.domain.later_words import follows
from slowwave_worker.domain.record import Record
from slowwave_worker.language.quoting import quoted


def said_later(record: Record, unless: Callable[[LaterWords], bool] = lambda _: False) -> str:
    return "".join(
        f" (said later{'' if words.undated else f', {words.at.date()}'}: {quoted(words.quote)})"
        for words in record.later
        if follows(words, record) and not unless(words)
    )
