"""The names that each scope was last seen to have, as hashes.

A query is read with its user's names, which are stored beside their records. Guessing that they
have not changed lets one round trip both search and check the guess. A wrong guess costs time only.
"""

import threading

from cachetools import LRUCache

from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.user_summary import Names

MOST_NAMES = 500_000
NAMES_PER_ENTRY = 8  # what an entry weighs by itself


def _size(names: Names) -> int:
    return min(NAMES_PER_ENTRY + len(names.speakers) + len(names.entities), MOST_NAMES)


class NamesSeen:
    def __init__(self) -> None:
        self._by_scope = LRUCache[object, Names](MOST_NAMES, _size)
        self._lock = threading.Lock()

    def guess(self, scope: Scope) -> Names:
        with self._lock:
            return self._by_scope.get((scope.owner_keys, scope.spaces), Names())

    def correct(self, scope: Scope, names: Names) -> None:
        with self._lock:
            self._by_scope[scope.owner_keys, scope.spaces] = names
