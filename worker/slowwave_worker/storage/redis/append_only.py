"""Redis's append-only file, which holds every command since it was last rewritten."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from slowwave_worker.errors import Unavailable
from slowwave_worker.storage.files import Damage, Lengths, cut_short, sync
from slowwave_worker.storage.redis.database import Database

MANIFEST = "appendonlydir/appendonly.aof.manifest"
POLL_S = 0.05
RECOVERY = (
    "To recover, put back a backup of the whole folder. Or move `redis` out of it and run "
    "`slowwave compact --salvage`: memories are kept, but API keys and queued turns are lost."
)


def rewrite(database: Database) -> None:
    """Have Redis write only what it now holds, and delete the older files. It goes on answering."""
    # One that is under way may have begun before the erasure.
    if _wait_for_rewrite(database) is None:
        return
    database.read("BGREWRITEAOF")
    if _wait_for_rewrite(database) != "ok":
        raise Unavailable("redis", "could not rewrite its append-only file: see its log")


def _wait_for_rewrite(database: Database) -> str | None:
    """How the last rewrite ended; None if this Redis keeps no such file."""
    while (state := database.info("persistence")).get("aof_enabled"):
        if not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]):
            return str(state["aof_last_bgrewrite_status"])
        time.sleep(POLL_S)
    return None


def _parts(folder: Path) -> list[Path]:
    """The base file and the increments that the manifest lists. Only these are read."""
    manifest = folder / MANIFEST
    listed = re.findall(r"^file (\S+) .*type [bi].*\n", manifest.read_text("latin-1"), re.MULTILINE)
    return [manifest.with_name(name) for name in listed]


def note_lengths(folder: Path) -> None:
    with suppress(FileNotFoundError):  # a rewrite has just ended
        lengths = {path: path.stat().st_size for path in _parts(folder)}
        if lengths != Lengths(folder).read():
            for path in lengths:
                sync(path)
            Lengths(folder).write(lengths.items())


def find_damage(folder: Path) -> Iterator[Damage]:
    noted, manifest = Lengths(folder).read(), folder / MANIFEST
    if not manifest.exists():
        if noted:
            yield Damage(manifest, "is missing")
        return
    parts = _parts(folder)
    # While Redis first makes its files, the manifest lists a base alone.
    lacks_increment = noted and not any(".incr." in path.name for path in parts)
    if lacks_increment or not manifest.read_bytes().endswith(b"\n"):
        yield Damage(manifest, "is cut short")
    for path in parts:
        yield from cut_short(path, noted.get(path, 0))
