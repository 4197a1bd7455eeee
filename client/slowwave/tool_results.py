"""What Slowwave's tools tell a model, over MCP and in each adapter.

Each is a memory block, which is never stored, even if it is published without its call.
`client/typescript/src/tools.ts` has the same words.
"""

import json
import re
from collections.abc import Iterable, Sequence

from slowwave.blocks import CLOSING, RECALLED_OPENING
from slowwave.replies import Memory, Recalled

# Whatever could close the frame, or start a line, in a reader's eyes.
UNSAFE = re.compile("[<\x7f-\x9f\u2028\u2029\u202a-\u202e]")


def recalled(reply: Recalled) -> str:
    return reply.context or _block("Nothing relevant is stored.")


def profile(memories: Sequence[Memory]) -> str:
    return _block("The profile:" if memories else "The profile is empty.", memories)


def stored(memory: Memory) -> str:
    return _block("Stored:", [memory])


def found_to_forget(memories: Sequence[Memory]) -> str:
    if not memories:
        return _block("Nothing is stored on that topic.")
    return _block("Stored on that topic, and not yet forgotten:", memories)


def forgotten() -> str:
    return _block("Forgotten.")


def failed(cause: str) -> str:
    return _block(f"The call failed: {_quoted(cause)}")


def _block(heading: str, memories: Iterable[Memory] = ()) -> str:
    return RECALLED_OPENING + "\n".join([heading, *map(_line, memories), CLOSING])


def _line(memory: Memory) -> str:
    when = "undated" if memory.undated else memory.at.date()
    who = _quoted(memory.name) if memory.name else memory.role or memory.kind
    status = ", superseded" if memory.status == "superseded" else ""
    return f"- [{when}, {who}{status}, id {memory.id}] {_quoted(memory.text)}"


def _quoted(text: str) -> str:
    return UNSAFE.sub(lambda m: f"\\u{ord(m[0]):04x}", json.dumps(text, ensure_ascii=False))
