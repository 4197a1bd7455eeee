"""Streams the records out of a file, a zip or a pipe."""

import io
import json
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from slowwave_api.imports import csv_records, json_records
from slowwave_api.imports.items import Bad, Record, Skipped
from slowwave_worker.errors import Invalid

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
# With any other method, zipfile unpacks all that it reads at once, however much that makes.
STREAMED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ENCRYPTED_FLAG = 0x1
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)
CONVERSATIONS = re.compile(r"conversations(?:-\d+)?\.jsonl?", re.IGNORECASE)
WORKBOOK_MEMBERS = {"xl/workbook.xml", "content.xml"}
JSON_LATER = re.compile(r'^[ \t]*+(?:\[\s*+)?\{\s*+"', re.MULTILINE)
TEXT_ABOVE_JSON = "has a comment or other text above its JSON, which JSON does not allow: remove it"
NO_HEADER = (
    "is neither JSON nor a table whose header names its columns: `role` and `content`, "
    "`question` and `answer`, or `memory`"
)

Progress = Callable[[int, int], object]
Records = Iterator[Record | Bad | Skipped]


@dataclass(frozen=True)
class Source:
    """An open file, which can be read more than once."""

    name: str
    raw: IO[bytes]
    encoding: str | None = None

    def records(self, progress: Progress) -> Records:
        size = self.raw.seek(0, io.SEEK_END)
        is_zip = _first_bytes(self.raw) in ZIP_SIGNATURES
        for record in self._in_zip() if is_zip else self._in_text(self.raw, ""):
            progress(self.raw.tell(), size)
            yield record
        progress(size, size)

    def _in_zip(self) -> Records:
        try:
            with zipfile.ZipFile(self.raw) as archive:
                for entry in self._members(archive):
                    with archive.open(entry) as member:
                        yield from self._in_text(member, f"{entry.filename}, ")
        except ZIP_DAMAGE:
            raise Invalid(None, f"{self.name} is a damaged zip: download it again") from None

    def _members(self, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
        names = set(archive.namelist())
        if names & WORKBOOK_MEMBERS:
            raise Invalid(None, f"{self.name} is a workbook: save its sheet as CSV")
        chats = sorted(name for name in names if CONVERSATIONS.fullmatch(PurePosixPath(name).name))
        if not chats:
            raise Invalid(None, f"{self.name} holds no conversations.json: unpack it first")
        members = [*map(archive.getinfo, chats)]
        if any(
            member.flag_bits & ENCRYPTED_FLAG or member.compress_type not in STREAMED_METHODS
            for member in members
        ):
            cause = "is encrypted, or packed in an unusual way: unpack it first"
            raise Invalid(None, f"{self.name} {cause}")
        return members

    def _in_text(self, raw: IO[bytes], where: str) -> Records:
        text = io.TextIOWrapper(raw, self.encoding or json.detect_encoding(_first_bytes(raw)))
        try:
            opening = text.read(json_records.CHUNK_CHARS).lstrip()
            text.seek(0)
            if json_records.is_json(opening):
                yield from json_records.read(text, opening, where)
            elif header := csv_records.find_header(text):
                yield from csv_records.read(text, header, self.name)
            else:
                cause = TEXT_ABOVE_JSON if JSON_LATER.search(opening) else NO_HEADER
                raise Invalid(None, f"{self.name} {cause}")
        except UnicodeError:
            advice = "name its encoding with --encoding (Excel's is often cp1252)"
            cause = f"is not {self.encoding or 'UTF-8'} throughout, so reading stopped: {advice}"
            yield Bad(f"{where}the file", cause)
        finally:
            if not raw.closed:  # a reading that was given up can outlive the file
                text.detach()


def _first_bytes(raw: IO[bytes]) -> bytes:
    raw.seek(0)
    first = raw.read(4)
    raw.seek(0)
    return first


@contextmanager
def open_source(path: Path, encoding: str | None = None) -> Iterator[Source]:
    """`-` is standard input. A pipe is copied to a file that has no name, to be read twice."""
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise Invalid(None, f"there is no encoding called {encoding}") from None
    with ExitStack() as stack:
        is_stdin = str(path) == "-"
        raw: IO[bytes] = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
        if not raw.seekable():
            pipe, raw = raw, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, raw)
        yield Source("standard input" if is_stdin else path.name, raw, encoding)
