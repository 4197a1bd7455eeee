"""The stream that backends may write to directly."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from slowwave.requests import INBOX_STREAM
from slowwave_worker.storage.redis.database import Database, Transaction

FIRST_PAGE, LARGEST_PAGE, PAGE_BYTES = 16, 2000, 4_000_000


class Entry(NamedTuple):
    id: str
    body: bytes  # undecoded, because anything at all may have been written there


def _entries(read: list[tuple[bytes, dict[bytes, bytes]]]) -> list[Entry]:
    return [Entry(id.decode(), held.get(b"json", b" ".join(held.values()))) for id, held in read]


class InboxStream:
    def __init__(self, database: Database) -> None:
        self._database = database

    def length(self) -> int:
        return int(self._database.read("XLEN", INBOX_STREAM))

    def oldest_age_s(self) -> float:
        """By Redis's own clock, with which each entry's id begins."""
        oldest = self._database.read("XRANGE", INBOX_STREAM, "-", "+", "COUNT", 1, undecoded=True)
        if not oldest:
            return 0
        seconds, microseconds = self._database.read("TIME")
        added_ms, _ = _entries(oldest)[0].id.split("-")
        return int(seconds) + int(microseconds) / 1e6 - int(added_ms) / 1000

    def after(self, entry_id: str) -> Iterator[Entry]:
        """Oldest first, up to the last that is there now."""
        last = self._database.read("XREVRANGE", INBOX_STREAM, "+", "-", "COUNT", 1, undecoded=True)
        count = FIRST_PAGE
        while last and (page := self._page(entry_id, last[0][0], count)):
            yield from page
            largest = max(len(entry.body) for entry in page) + 1
            entry_id, count = page[-1].id, min(PAGE_BYTES // largest + 1, 4 * count, LARGEST_PAGE)

    def _page(self, after: str, last: bytes, count: int) -> list[Entry]:
        command = ("XRANGE", INBOX_STREAM, f"({after}", last, "COUNT", count)
        return _entries(self._database.read(*command, undecoded=True))

    def get(self, ids: Iterable[str]) -> list[Entry]:
        """Those that are still there."""
        commands = (("XRANGE", INBOX_STREAM, id, id) for id in ids)
        answers = self._database.read_many(commands, undecoded=True)
        return [entry for answer in answers for entry in _entries(answer)]

    def remove(self, transaction: Transaction, entry: Entry) -> None:
        """The transaction fails with `Contended` if someone else has taken the entry."""
        transaction.expect(["XRANGE", INBOX_STREAM, entry.id, entry.id], 1)
        transaction.add("XDEL", INBOX_STREAM, entry.id)
