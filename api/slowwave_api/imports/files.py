"""Streams the JSON values out of a file or a zip, each with its position."""

import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from slowwave_worker.errors import Invalid

CHUNK_CHARS = 1 << 18
CONVERSATIONS = re.compile(r"conversations(?:-\d+)?\.jsonl?", re.IGNORECASE)
BETWEEN_VALUES = re.compile(r"[\s,]*")

Progress = Callable[[int, int], object]
decoder = json.JSONDecoder(strict=False)


class Bad(NamedTuple):
    position: str
    cause: str


class Value(NamedTuple):
    position: str
    content: Any


def values(path: Path, progress: Progress) -> Iterator[Value | Bad]:
    with path.open("rb") as raw:
        size, is_zip = path.stat().st_size, raw.peek(4).startswith(b"PK")
        try:
            for value in _in_zip(raw) if is_zip else _in_text(raw, ""):
                progress(raw.tell(), size)
                yield value
        except zipfile.BadZipFile:
            raise Invalid(None, f"{path.name} is a damaged zip: download it again") from None
        progress(size, size)


def _in_zip(raw: IO[bytes]) -> Iterator[Value | Bad]:
    with zipfile.ZipFile(raw) as archive:
        names = sorted(
            n for n in archive.namelist() if CONVERSATIONS.fullmatch(PurePosixPath(n).name)
        )
        if not names:
            raise Invalid(None, "the zip holds no conversations.json")
        for name in names:
            with archive.open(name) as member:
                yield from _in_text(member, f"{name}, ")


def _in_text(raw: IO[bytes], where: str) -> Iterator[Value | Bad]:
    encoding = json.detect_encoding(raw.read(4))
    raw.seek(0)
    text = io.TextIOWrapper(raw, encoding)
    try:
        opening = text.read(CHUNK_CHARS).lstrip()
        text.seek(0)
        yield from (_by_line if _is_json_lines(opening) else _whole)(text, where)
    except UnicodeDecodeError:
        yield Bad(
            f"{where}the file", "is not UTF-8 throughout: save it as UTF-8 and import it again"
        )
    finally:
        text.detach()


def _is_json_lines(opening: str) -> bool:
    """Whether values start on lines of their own, rather than one value spreading over them."""
    first, _, rest = opening.partition("\n")
    first = first.strip()
    if first.startswith("["):
        return first.endswith("]") and rest.lstrip().startswith("[")
    return not first.startswith("{") or not rest.lstrip().startswith('"')


def _by_line(text: IO[str], where: str) -> Iterator[Value | Bad]:
    for number, line in enumerate(text, 1):
        if line := line.strip().lstrip("\ufeff").removesuffix(","):
            try:
                yield Value(f"{where}line {number}", decoder.decode(line))
            except (ValueError, RecursionError) as error:
                yield Bad(
                    f"{where}line {number}",
                    f"is not valid JSON ({getattr(error, 'msg', 'too deep')})",
                )


def _whole(text: IO[str], where: str) -> Iterator[Value | Bad]:
    """The items of an array, or objects that follow one another, without reading all at once."""
    buffer = text.read(CHUNK_CHARS)
    in_array = buffer.lstrip().startswith("[")
    at, number, lines = buffer.index("[") + 1 if in_array else 0, 1, 1
    while True:
        gap = BETWEEN_VALUES.match(buffer, at)
        at = gap.end() if gap else at
        if in_array and buffer.startswith("]", at):
            at, in_array = at + 1, False
            continue
        try:
            content, at = decoder.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            if more := text.read(max(CHUNK_CHARS, len(buffer) - at)):
                lines += buffer.count("\n", 0, at)
                buffer, at = buffer[at:] + more, 0
                continue
            if in_array or at < len(buffer):
                line = lines + buffer.count("\n", 0, getattr(error, "pos", at))
                cause = getattr(error, "msg", "too deep") if at < len(buffer) else "it is cut short"
                yield Bad(
                    f"{where}line {line}", f"is not valid JSON ({cause}), so reading stopped there"
                )
            return
        yield Value(f"{where}record {number}", content)
        number += 1
