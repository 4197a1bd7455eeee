"""Plain files in a data folder: writing them safely, and telling when one has been cut short."""

import fcntl
import json
import mmap
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

BLOCK_BYTES = 512


class Damage(NamedTuple):
    path: Path
    fault: str

    def __str__(self) -> str:
        return f"{self.path} {self.fault}"


def sync(path: Path) -> None:
    """Make a file's contents, or a folder's names, outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_private(path: Path, text: str, *, durably: bool = True) -> None:
    """Replace a file at a stroke, with one that only this user can read."""
    draft = path.with_suffix(".draft")
    draft.touch(mode=0o600)
    draft.write_text(text)
    if durably:
        sync(draft)
    draft.replace(path)


def is_locked(path: Path) -> bool:
    """Whether a living process holds this file's lock. A copy of the file is never locked."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def bytes_used(folder: Path) -> int:
    """The room that a folder really takes: Edge's files are sparse."""
    blocks = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                blocks += Path(parent, name).stat().st_blocks
    return blocks * BLOCK_BYTES


def is_in_memory(folder: Path) -> bool:
    """Whether merely reading a sparse file's holes takes room here, as it does on a tmpfs."""
    with suppress(OSError), tempfile.TemporaryFile(dir=folder) as probe:
        probe.truncate(mmap.PAGESIZE)
        if shutil.disk_usage(folder).free:  # or else the read is a SIGBUS
            with mmap.mmap(probe.fileno(), 0) as mapped:
                mapped.read(1)
            return os.fstat(probe.fileno()).st_blocks > 0
    return False


def cut_short(path: Path, least_bytes: int) -> Iterator[Damage]:
    if not path.exists():
        yield Damage(path, "is missing")
    elif (size := path.stat().st_size) < least_bytes:
        yield Damage(path, f"is cut short ({size:,} of {least_bytes:,} bytes)")


class Lengths:
    """A note of how long a folder's files were, for files that only ever grow.

    Both engines take a short file for a write that a crash interrupted, and open without the rest.
    Only this note tells the two apart. One that is stale or lost accuses no sound file.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "lengths"

    def read(self) -> dict[Path, int]:
        try:
            noted = json.loads(self._path.read_bytes())
        except FileNotFoundError, ValueError:
            return {}
        return {self._folder / name: length for name, length in noted.items()}

    def write(self, lengths: Iterable[tuple[Path, int]]) -> None:
        """Note lengths that have already reached the disk."""
        noted = {str(path.relative_to(self._folder)): length for path, length in lengths}
        with suppress(OSError):  # on a full disk the older note stands
            write_private(self._path, json.dumps(noted), durably=False)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
