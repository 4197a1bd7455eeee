"""Streams the JSON values out of a file or a zip, each with its position."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from slowwave import limits
from slowwave.sizes import checked_values, has_more_values
from slowwave_worker.errors import Invalid

CHUNK_CHARS = 1 << 18
RECORD_CHARS = 32_000_000
RECORD_VALUES = 2_000_000
LONGEST_TOKEN_CHARS = 16  # of those that are not strings, and can be wrong for being cut short
# With any other method, zipfile unpacks all that it reads at once, however much that makes.
STREAMED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ENCRYPTED_FLAG = 0x1
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)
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
        for value in _in_zip(raw, path.name) if is_zip else _in_text(raw, ""):
            progress(raw.tell(), size)
            yield value
        progress(size, size)


def _in_zip(raw: IO[bytes], zip_name: str) -> Iterator[Value | Bad]:
    try:
        with zipfile.ZipFile(raw) as archive:
            names = sorted(
                {n for n in archive.namelist() if CONVERSATIONS.fullmatch(PurePosixPath(n).name)}
            )
            if not names:
                raise Invalid(None, "the zip holds no conversations.json")
            for entry in map(archive.getinfo, names):
                if entry.flag_bits & ENCRYPTED_FLAG or entry.compress_type not in STREAMED_METHODS:
                    cause = "is encrypted, or packed in an unusual way: unpack it first"
                    raise Invalid(None, f"{zip_name} {cause}")
                with archive.open(entry) as member:
                    yield from _in_text(member, f"{entry.filename}, ")
    except ZIP_DAMAGE:
        raise Invalid(None, f"{zip_name} is a damaged zip: download it again") from None


def _in_text(raw: IO[bytes], where: str) -> Iterator[Value | Bad]:
    encoding = json.detect_encoding(raw.read(4))
    raw.seek(0)
    text = io.TextIOWrapper(raw, encoding)
    try:
        opening = text.read(CHUNK_CHARS).lstrip()
        text.seek(0)
        yield from (_by_line if _is_json_lines(opening) else _whole)(text, where)
    except UnicodeError:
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


def _is_oversized(record: str) -> bool:
    return len(record) > RECORD_CHARS or has_more_values(record, RECORD_VALUES)


def _oversized(position: str) -> Bad:
    most = f"{RECORD_CHARS:,} characters or {RECORD_VALUES:,} values"
    return Bad(position, f"has more than {most}, so reading stopped there")


def _value(position: str, content: Any) -> Value | Bad:
    """Depth is checked here, once, so that no reader can run out of stack."""
    try:
        checked_values(content, most=RECORD_VALUES, depth=limits.BODY_DEPTH)
    except ValueError as error:
        return Bad(position, str(error))
    return Value(position, content)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg
    return "too deep" if isinstance(error, RecursionError) else "a number is too long"


def _by_line(text: IO[str], where: str) -> Iterator[Value | Bad]:
    for number, line in enumerate(iter(lambda: text.readline(RECORD_CHARS + 1), ""), 1):
        if _is_oversized(line):
            yield _oversized(f"{where}line {number}")
            return
        if line := line.strip().lstrip("\ufeff").removesuffix(","):
            try:
                yield _value(f"{where}line {number}", decoder.decode(line))
            except (ValueError, RecursionError) as error:
                yield Bad(f"{where}line {number}", f"is not valid JSON ({_cause(error)})")


def _may_be_cut_short(error: Exception) -> bool:
    """Whether reading on could put the error right."""
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated string")
        or len(error.doc) - error.pos <= LONGEST_TOKEN_CHARS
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
            held = len(buffer) - at
            wanted = min(max(CHUNK_CHARS, held), max(RECORD_CHARS - held, 1))
            if _may_be_cut_short(error) and (more := text.read(wanted)):
                lines += buffer.count("\n", 0, at)
                buffer, at = buffer[at:] + more, 0
                if _is_oversized(buffer):
                    yield _oversized(f"{where}record {number}")
                    return
                continue
            if in_array or held:
                line = lines + buffer.count("\n", 0, getattr(error, "pos", at))
                cause = _cause(error) if held else "it is cut short"
                yield Bad(
                    f"{where}line {line}", f"is not valid JSON ({cause}), so reading stopped there"
                )
            return
        yield _value(f"{where}record {number}", content)
        number += 1
