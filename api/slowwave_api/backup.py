"""Carries an export between a file and the API."""

import io
import json
from collections.abc import Callable, Iterator
from typing import BinaryIO

from slowwave import Client, limits
from slowwave.replies import Restored
from slowwave_worker.batching import batched
from slowwave_worker.errors import Invalid, Unavailable

END = '{"end":true}'
BATCH_CHARS = 400_000
MARKER_CHARS = 10_000  # the first and last lines are short, so a long one need not be parsed


def export_to(client: Client, user_id: str | None, space: str | None, out: BinaryIO) -> None:
    tail = b""
    for piece in client.export(user_id, space=space):
        out.write(piece)
        tail = (tail + piece)[-100:]
    if not tail.rstrip().endswith(END.encode()):
        raise Unavailable("the export", "was cut short: see the server's log")


def _has(line: str, field: str) -> bool:
    try:
        marker = json.loads(line[:MARKER_CHARS])
    except ValueError, RecursionError:
        return False
    return isinstance(marker, dict) and field in marker


def _lines(source: BinaryIO) -> Iterator[str]:
    text = io.TextIOWrapper(source, "utf-8-sig")
    for number, line in enumerate(iter(lambda: text.readline(limits.BODY_BYTES + 1), ""), 1):
        if len(line) > limits.BODY_BYTES:
            raise Invalid(None, f"line {number} is longer than any line of a Slowwave export")
        yield line


def restore_from(client: Client, source: BinaryIO, progress: Callable[[int], object]) -> Restored:
    total, number, done, last = Restored(), 1, 0, ""
    try:
        for lines in batched(_lines(source), size=BATCH_CHARS, size_of=len):
            filled = [line for line in lines if line.strip()]
            if filled and not last and not _has(filled[0], "slowwave_format"):
                raise Invalid(
                    None, "this is not a Slowwave export. For chats, use `slowwave import`."
                )
            body = "".join(lines).encode()
            reply = client.restore(body, first_line=number)
            total.restored += reply.restored
            total.skipped += reply.skipped
            number, done, last = number + len(lines), done + len(body), (filled or [last])[-1]
            progress(done)
    except UnicodeDecodeError:
        raise Invalid(None, "the file is not UTF-8 text, as an export is") from None
    if not _has(last, "end"):
        raise Invalid(
            None,
            f"the export was cut short; the {total.restored:,} lines that it had were restored",
        )
    return total
