"""What is known of the files of an Edge shard, to find damage without opening it.

Edge opens many a damaged shard without complaint, and then lacks points.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from slowwave_worker.storage.files import BLOCK_BYTES, Damage, Lengths, cut_short, is_in_memory

MB = 1024 * 1024
CONFIG = "edge_config.json"
GROWING = re.compile(r"(?<!_journal)\.dat$|\.mmap$|\.mappings$|\.versions$")
# A new shard's files, by the least that each holds. These need no note of their lengths.
LEAST_BYTES = {
    "wal/open-*": 32 * MB,
    "wal/closed-*": 32 * MB,
    "segments/*/payload_storage/page_0.dat": 32 * MB,
    "segments/*/payload_storage/tracker.dat": MB,
    "segments/*/vector_storage-*/store/page_0.dat": 32 * MB,
    "segments/*/vector_storage-*/store/tracker.dat": MB,
    "segments/*/vector_storage-*/deleted/flags_a.dat": MB,
    "segments/*/vector_storage-*/vectors/chunk_0.mmap": 31 * MB,
}
JSON_FILES = (CONFIG, "wal/first-index", "segments/*/segment.json", "segments/*/*/config.json")
VERSION_BYTES, LEAST_MAPPING_BYTES = 8, 13


def growing_files(shard: Path) -> Iterator[tuple[Path, int]]:
    """The files that never shrink or go, with their lengths."""
    for parent, _, names in os.walk(shard / "segments"):
        for name in filter(GROWING.search, names):
            path = Path(parent, name)
            yield path, path.stat().st_size


def bytes_to_open(shard: Path) -> int:
    """The room that opening takes. Edge reads its indexes whole, and vectors that are not cold."""
    if not is_in_memory(shard):
        return 0
    read_whole = [*shard.glob("segments/*/payload_index/**/*.dat"), *shard.rglob("flags_a.dat")]
    if '"memory":"cold"' not in (shard / CONFIG).read_text("latin-1"):
        read_whole += shard.rglob("chunk_*.mmap")
    files = (path.stat() for path in set(read_whole))
    return sum(max(0, file.st_size - file.st_blocks * BLOCK_BYTES) for file in files)


def find_damage(shard: Path) -> Iterator[Damage]:
    least = {path: size for pattern, size in LEAST_BYTES.items() for path in shard.glob(pattern)}
    least[shard / CONFIG] = 0
    segments = list(shard.glob("segments/*/"))
    if not segments:
        yield Damage(shard / "segments", "holds no segment")
    for segment in segments:
        least[segment / "segment.json"] = 0
        least[segment / "version.info"] = len("0.0.0")  # without it, Edge deletes the segment
        # A point's id is written before its version.
        if (versions := segment / "mutable_id_tracker.versions").exists():
            points = versions.stat().st_size // VERSION_BYTES
            if points:
                least[versions.with_suffix(".mappings")] = points * LEAST_MAPPING_BYTES
    for path, size in (least | Lengths(shard).read()).items():
        yield from cut_short(path, size)
    for path in (path for pattern in JSON_FILES for path in shard.glob(pattern)):
        try:
            json.loads(path.read_bytes())
        except ValueError:
            yield Damage(path, "is not whole JSON")
