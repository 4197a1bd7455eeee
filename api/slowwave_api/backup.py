"""Carries an export between a file and the API."""

import io
import json
from collections.abc import Callable
from typing import BinaryIO

from slowwave import Client
from slowwave.replies import Restored
from slowwave_worker.errors import Invalid, Unavailable

END = '{"end":true}'
BATCH_CHARS = 400_000


def export_to(client: Client, user_id: str | None, out: BinaryIO) -> None:
    tail = b""
    for piece in client.export(user_id):
        out.write(piece)
        tail = (tail + piece)[-100:]
    if not tail.rstrip().endswith(END.encode()):
        raise Unavailable("the export", "was cut short: see the server's log")


def _has(line: str, field: str) -> bool:
    try:
        return field in json.loads(line)
    except (ValueError, TypeError):
        return False


def restore_from(client: Client, source: BinaryIO, progress: Callable[[int], object]) -> Restored:
    total, number, done, last = Restored(), 1, 0, ""
    text = io.TextIOWrapper(source, "utf-8-sig")
    try:
        while lines := text.readlines(BATCH_CHARS):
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
