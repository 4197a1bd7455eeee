"""The disk under a data folder. When it is full, Edge dies of SIGBUS and Redis exits."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import structlog

from slowwave_worker.errors import DiskFull

log = structlog.get_logger()

MB = 1024 * 1024
SMALLEST_MARGIN_BYTES, LARGEST_MARGIN_BYTES = 16 * MB, 256 * MB
MARGIN_SHARE_OF_DISK = 0.05
WARNING_MARGINS = 4
BALLAST_BYTES = 24 * MB
LAST_BYTES = 2 * MB  # what Redis and a flush of Edge's need, and no write may take
MEASURE_STORE_EVERY_S = 2


class Room(NamedTuple):
    """One reading of the disk."""

    free_bytes: int
    total_bytes: int
    copy_bytes: int  # what a compaction would still have to write

    @property
    def margin_bytes(self) -> int:
        share = int(self.total_bytes * MARGIN_SHARE_OF_DISK)
        return min(max(share, SMALLEST_MARGIN_BYTES), LARGEST_MARGIN_BYTES)

    @property
    def needed_bytes(self) -> int:
        """Writes stop while a copy of the store still fits: erasing frees nothing without one."""
        return self.copy_bytes + self.margin_bytes

    @property
    def state(self) -> Literal["ok", "low", "full"]:
        if self.free_bytes < self.needed_bytes:
            return "full"
        warning_bytes = self.copy_bytes + WARNING_MARGINS * self.margin_bytes
        return "low" if self.free_bytes < warning_bytes else "ok"

    @property
    def warning(self) -> str | None:
        return None if self.state == "ok" else f"the disk is nearly full: {self}"

    def __str__(self) -> str:
        free, needed = self.free_bytes // MB, self.needed_bytes // MB
        return f"{free:,} MB free, and writes are refused below {needed:,} MB"


class Disk:
    """Keeps a ballast file, and gives it up when something else has filled the disk.

    That leaves room to start, to recall and to erase.
    """

    def __init__(self, data: Path, copy_bytes: Callable[[], int]) -> None:
        self._data = data
        self._ballast = data / "ballast"
        self._measure_copy = copy_bytes
        self._copy_bytes, self._measured_at = copy_bytes(), time.monotonic()
        self._state = "ok"

    def room(self) -> Room:
        usage = shutil.disk_usage(self._data)
        return Room(usage.free, usage.total, self._copy_bytes)

    def is_full(self) -> bool:
        return self.room().state == "full"

    def require_room(self) -> None:
        """Call before taking on anything that makes the store grow."""
        if (room := self.room()).state == "full":
            raise DiskFull(str(room))

    def require_bytes(self, size: int) -> None:
        """The last check before a write to Edge. An erasure passes it long after `require_room`."""
        if shutil.disk_usage(self._data).free < size + LAST_BYTES:
            self._ballast.unlink(missing_ok=True)
            if shutil.disk_usage(self._data).free < size + LAST_BYTES:
                raise DiskFull(str(self.room()))

    def watch(self) -> Room:
        """Call often. It measures the store, drops or takes on the ballast, and logs a change."""
        if time.monotonic() - self._measured_at > MEASURE_STORE_EVERY_S:
            self._copy_bytes, self._measured_at = self._measure_copy(), time.monotonic()
        room = self.room()
        if room.free_bytes < LAST_BYTES:  # no sooner, or whatever is filling the disk takes it
            self._ballast.unlink(missing_ok=True)
        elif room.free_bytes > room.needed_bytes + 2 * BALLAST_BYTES and not self._ballast.exists():
            self._ballast.write_bytes(bytes(BALLAST_BYTES))
        if room.state != self._state:
            self._state = room.state
            say = log.info if room.state == "ok" else log.warning
            with suppress(OSError):  # the log may be on this disk too
                say(f"disk_{room.state}", free_bytes=room.free_bytes, needed=room.needed_bytes)
        return room
