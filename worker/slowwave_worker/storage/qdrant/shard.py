"""One Edge shard on disk, which can be copied into a fresh one while it is in use.

Deleted and overwritten points stay in a shard's files, so only a copy is rid of them. A shard's
folders are `name`, `name.1`, `name.2` and so on. The lowest that exists is in use, and a higher one
is an unfinished copy. So one rename swaps them, and a kill at any point leaves a whole shard.
"""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

import qdrant_edge as edge

from slowwave_worker.errors import Damaged, Unavailable
from slowwave_worker.storage.files import Lengths, bytes_used, sync
from slowwave_worker.storage.qdrant.shard_files import CONFIG, growing_files

Operation = edge.UpdateOperation

# Edge holds the GIL for a whole call, so each of these keeps every other thread waiting.
COPY_BATCH_POINTS = 20
BATCHES_PER_FLUSH = 200
IN_USE_FOR_S = 0.25
DISCARDED = ".discarded"


def _generation(folder: Path) -> int:
    return int(folder.suffix[1:] or 0)


def folders_by_name(parent: Path) -> dict[str, list[Path]]:
    """Each shard's folders: the one in use, then any unfinished copy."""
    found: dict[str, list[Path]] = {}
    for folder in parent.glob("[!.]*/"):
        if not folder.suffix or folder.suffix[1:].isdecimal():
            found.setdefault(folder.stem, []).append(folder)
    return {name: sorted(folders, key=_generation) for name, folders in found.items()}


def _set_aside(folder: Path) -> Path:
    aside = folder.with_name(f"{DISCARDED}-{folder.name}")
    shutil.rmtree(aside, ignore_errors=True)
    folder.rename(aside)
    sync(folder.parent)
    return aside


def discard(folder: Path) -> None:
    shutil.rmtree(_set_aside(folder))


def discard_leftovers(parent: Path) -> None:
    """Remove what a kill left of a copy, or of a shard that was being made or deleted."""
    copies = [copy for _, *copies in folders_by_name(parent).values() for copy in copies]
    for folder in (*copies, *parent.glob(".*/")):
        shutil.rmtree(folder, ignore_errors=True)


def _scroll_order(point_id: Any) -> tuple[bool, int]:
    return (False, point_id) if isinstance(point_id, int) else (True, UUID(str(point_id)).int)


class _Copy:
    """Holds exactly the source's points before `next_id`, so a filter acts alike on both."""

    def __init__(self, source: edge.EdgeShard, source_folder: Path, indexes: Any) -> None:
        self._source = source
        self.folder = source_folder.with_suffix(f".{_generation(source_folder) + 1}")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        shutil.copy(source_folder / CONFIG, self.folder)
        self.shard = edge.EdgeShard.load(str(self.folder))
        for field, index in indexes.items():
            self.shard.update(Operation.create_field_index(field, index.params or index.data_type))
        self.next_id: Any = 0  # None once it has them all

    def advance(self) -> None:
        request = edge.ScrollRequest(self.next_id, COPY_BATCH_POINTS, None, True, True)
        records, next_id = self._source.scroll(request)
        self._put(records)
        self.next_id = next_id

    def follow(self, operation: edge.UpdateOperation, upserted: Sequence[Any]) -> None:
        """Take on a write that the source has just had."""
        if not upserted:
            self.shard.update(operation)
            return
        # The outcome is copied, and not the upsert, so that the source alone judges its condition.
        passed = [
            point_id
            for point_id in upserted
            if self.next_id is None or _scroll_order(point_id) < _scroll_order(self.next_id)
        ]
        self._put(self._source.retrieve(passed, True, True))

    def write_back(self) -> None:
        """Do most of the next flush's waiting for the disk now, when it holds nobody up.

        Settings and folders go too: a flush leaves them out, and no shard opens without them.
        """
        for path in (*self.folder.rglob("*"), self.folder):
            with suppress(FileNotFoundError):
                sync(path)

    def _put(self, records: Sequence[edge.Record]) -> None:
        if points := [edge.Point(r.id, r.vector or {}, r.payload) for r in records]:
            self.shard.update(Operation.upsert_points(points))


class Shard:
    """Calls take turns, which costs little: Edge holds the GIL throughout each anyway."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._turn = threading.RLock()
        self._copying = threading.Lock()
        self._copy: _Copy | None = None
        self._used_at = float("-inf")
        self._closed = False
        try:
            self._shard = edge.EdgeShard.load(str(folder))
        except KeyboardInterrupt, SystemExit:
            raise
        except BaseException as error:  # noqa: BLE001  (a panic in Edge is no Exception)
            raise Damaged([f"{folder} cannot be opened ({error})"]) from None
        self._note_lengths()

    @contextmanager
    def _own_turn(self) -> Iterator[edge.EdgeShard]:
        with self._turn:
            if self._closed:
                raise Unavailable("qdrant", "is shutting down")
            yield self._shard

    @contextmanager
    def reading(self) -> Iterator[edge.EdgeShard]:
        self._used_at = time.monotonic()
        with self._own_turn() as shard:
            yield shard

    def update(self, operation: edge.UpdateOperation, upserted: Sequence[Any] = ()) -> None:
        """Apply an upsert of the ids in `upserted`, or an operation that chooses by a filter."""
        with self.reading() as shard:
            # A write that fails may have been half applied, and the copy is then given up.
            copy, self._copy = self._copy, None
            shard.update(operation)
            if copy:
                copy.follow(operation, upserted)
            self._copy = copy

    def create_index(self, field: str, schema: Any) -> None:
        with self._own_turn():
            Lengths(self.folder).discard()  # an index of another type gets new files
            self.update(Operation.create_field_index(field, schema))

    def flush(self) -> None:
        with self._own_turn() as shard:
            shard.flush()
            self._note_lengths()

    def _note_lengths(self) -> None:
        Lengths(self.folder).write(growing_files(self.folder))

    def compact(self, require_room: Callable[[], object]) -> float:
        """Swap in a fresh copy, and return the seconds of work that it took.

        Whatever was deleted or overwritten before this call is then out of the files.
        """
        with self._copying:
            with self._own_turn() as shard:
                indexes = shard.info().payload_schema
            source_folder = self.folder
            copy = _Copy(shard, source_folder, indexes)
            try:
                with self._own_turn():
                    self._copy = copy
                worked_s = self._fill(copy, require_room)
                copy.write_back()
                self._swap(copy)
            except BaseException:
                with self._turn:
                    self._copy = None
                    if source_folder.exists():  # or else the copy is all there is
                        copy.shard.close()
                        shutil.rmtree(copy.folder, ignore_errors=True)
                raise
            # With any that an earlier compaction failed to delete.
            for old_folder in self.folder.parent.glob(f"{DISCARDED}-{self.folder.stem}*"):
                shutil.rmtree(old_folder)
            return worked_s

    @contextmanager
    def _turn_of(self, copy: _Copy) -> Iterator[None]:
        with self._own_turn():
            if self._copy is not copy:
                raise Unavailable("qdrant", "failed a write while it was being compacted")
            yield

    def _fill(self, copy: _Copy, require_room: Callable[[], object]) -> float:
        worked_s, batches = 0.0, 0
        while copy.next_id is not None:
            require_room()
            batches += 1
            if must_flush := batches % BATCHES_PER_FLUSH == 0:  # often, so that no flush is long
                copy.write_back()
            with self._turn_of(copy):
                started = time.monotonic()
                if must_flush:
                    copy.shard.flush()
                copy.advance()
                batch_s = time.monotonic() - started
            worked_s += batch_s
            # While others use the shard, they get half of the time.
            time.sleep(batch_s if time.monotonic() - self._used_at < IN_USE_FOR_S else 0)
        return worked_s

    def _swap(self, copy: _Copy) -> None:
        with self._turn_of(copy):
            copy.shard.flush()
            self._shard.close()
            try:
                _set_aside(self.folder)
            finally:  # the rename alone decides which is in use, whatever fails after it
                if self.folder.exists():
                    self._shard = edge.EdgeShard.load(str(self.folder))
                else:
                    self._shard, self.folder, self._copy = copy.shard, copy.folder, None
            self._note_lengths()

    def close(self) -> None:
        with self._turn:
            self._closed = True
            self._shard.close()
            self._note_lengths()
        with self._copying:  # a copy under way clears up after itself
            pass


def bytes_to_copy(parent: Path) -> int:
    """At most how much more room a compaction of every shard would take."""
    return sum(
        max(0, bytes_used(in_use) - sum(map(bytes_used, copies)))
        for in_use, *copies in folders_by_name(parent).values()
    )
