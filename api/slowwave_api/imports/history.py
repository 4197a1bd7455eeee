"""A file is read twice. The first reading settles what is ambiguous, before anything is stored."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from slowwave_api.imports import formats
from slowwave_api.imports.files import Progress, Source
from slowwave_api.imports.items import Bad, Conversation, RawMemory, RawMessage, Skipped
from slowwave_api.imports.times import DateOrder, read_time
from slowwave_api.imports.turns import Turn, TurnReader
from slowwave_worker.batching import batched
from slowwave_worker.domain.ids import digest
from slowwave_worker.errors import Invalid

BATCH_ITEMS = 500
BATCH_CHARS = 1_000_000
BAD_OPENING_RECORDS = 20
USERS_NAMED = 3

LeaveOut = Callable[[Bad | Skipped], object]


class Fact(NamedTuple):
    position: str
    user: str | None
    fields: dict[str, Any]


class Batch(NamedTuple):
    """Turns of one session, or else facts, of one user."""

    user: str | None
    session: str | None
    items: list[Any]


def _no_progress(done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class History:
    source: Source
    users: list[str]  # that the file names
    day_first: bool

    def check_owners(self, given: str | None) -> None:
        """It must be clear whose each record is. One person's file may go under another id."""
        name = self.source.name
        if given and len(self.users) > 1:
            named = ", ".join(self.users[:USERS_NAMED]) + ", …" * (len(self.users) > USERS_NAMED)
            clash = f"names {len(self.users):,} users ({named}), whom --user would merge into one"
            raise Invalid(None, f"{name} {clash}: leave it out, and each gets their own")
        if not (given or self.users):
            raise Invalid(None, f"{name} does not say whose it is: give --user")

    def batches(
        self, user: str | None, leave_out: LeaveOut, progress: Progress = _no_progress
    ) -> Iterator[Batch]:
        """Gathered by session, as a log sorted by time has a different one in every row.

        `user` stands in for whomever the file names.
        """
        read = self._read(user, leave_out, progress)
        for stretch in batched(read, BATCH_ITEMS, size=BATCH_CHARS, size_of=_chars):
            groups: dict[tuple[str | None, str | None], list[Turn | Fact]] = {}
            for item in stretch:
                session = item.session if isinstance(item, Turn) else None
                groups.setdefault((item.user, session), []).append(item)
            yield from (Batch(*key, items) for key, items in groups.items())

    def _read(
        self, user: str | None, leave_out: LeaveOut, progress: Progress
    ) -> Iterator[Turn | Fact]:
        turns = TurnReader(self.day_first)
        for item in formats.read(self.source.records(progress)):
            read: Iterable[Turn | Fact | Bad | Skipped]
            if isinstance(item, Conversation):
                read = turns.read(item._replace(user=user or item.user))
            elif isinstance(item, RawMemory):
                read = [self._fact(item._replace(user=user or item.user))]
            else:
                read = [item]
            for each in read:
                if isinstance(each, Bad | Skipped):
                    leave_out(each)
                else:
                    yield each

    def _fact(self, memory: RawMemory) -> Fact | Bad:
        try:
            at = memory.stamp and read_time(memory.stamp, self.day_first)
        except ValueError as error:
            return Bad(memory.position, str(error))
        # Mem0 rewords a memory under the same id, and the new wording is no duplicate.
        id = digest(ascii(memory.fields["id"] or str(at)), ascii(memory.fields["text"]))
        fields = memory.fields | {"id": id, "at": at}
        return Fact(memory.position, memory.user, fields)


def _chars(item: Turn | Fact) -> int:
    if isinstance(item, Fact):
        return len(str(item.fields))
    return len(item.message.text) + len(str(item.message.metadata))


def survey(
    source: Source, day_first: bool | None = None, progress: Progress = _no_progress
) -> History:
    users: dict[str | None, None] = {}  # in the file's order
    order, opening_faults = DateOrder(), list[Bad]()
    for item in formats.read(source.records(progress)):
        if isinstance(item, Conversation):
            users[item.user] = None
            for raw in item.messages:
                if isinstance(raw, RawMessage):
                    order.observe(raw.position, raw.stamp or item.started)
        elif isinstance(item, RawMemory):
            users[item.user] = None
            order.observe(item.position, item.stamp)
        elif isinstance(item, Bad) and not users:
            opening_faults.append(item)
            if len(opening_faults) > BAD_OPENING_RECORDS:
                break
    if opening_faults and not users:
        position, cause = opening_faults[0]
        raise Invalid(None, f"{source.name} cannot be imported: {position} {cause}")
    is_day_first = order.is_day_first() if day_first is None else day_first
    return History(source, [*filter(None, users)], is_day_first)
