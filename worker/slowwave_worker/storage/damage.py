"""Finding damage in a data folder from its files alone: opening either engine writes to them."""

import re
from collections.abc import Iterator
from pathlib import Path

from slowwave_worker.errors import Damaged
from slowwave_worker.storage.files import Damage
from slowwave_worker.storage.qdrant import shard_files
from slowwave_worker.storage.qdrant.shard import folders_by_name
from slowwave_worker.storage.redis import append_only

MOST_FILES_NAMED = 5
LEAST_SHARDS = 2  # the records, and the note of which collection holds them
# What each holds, and what deleting it leads to.
SMALL_FILES = {
    "format": (re.compile(r"\d+\s*"), "the stores know their own format"),
    # A key of your own is taken as it is. One of ours must be whole.
    "admin.key": (re.compile(r"(sw_[!-~]{43,}|(?!sw_)[!-~][ -~]*)\s*"), "a new key is made"),
}


def refuse_damaged_small_files(data: Path) -> None:
    for name, (whole, then) in SMALL_FILES.items():
        if (path := data / name).exists() and not whole.fullmatch(path.read_text("latin-1")):
            raise Damaged(
                [f"{path} is empty, cut short or garbled"],
                f"To recover, delete that file and start again: {then}, and no memory is lost.",
            )


def refuse_damaged_stores(data: Path) -> None:
    if found := list(_store_damage(data)):
        raise Damaged([str(damage) for damage in found[:MOST_FILES_NAMED]])


def _store_damage(data: Path) -> Iterator[Damage]:
    shards = folders_by_name(data / "qdrant")
    if (data / "api.url").exists():  # a server has run here, so both stores were made
        if len(shards) < LEAST_SHARDS:
            yield Damage(data / "qdrant", "lacks a shard")
        if not (data / "redis").exists():
            yield Damage(data / "redis", "is missing")
    for in_use, *_ in shards.values():
        yield from shard_files.find_damage(in_use)
    yield from append_only.find_damage(data / "redis")
