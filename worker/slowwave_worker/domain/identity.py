"""A message's fingerprint, by which it is known when it is sent again.

A tombstone keeps nothing else of a message's content, so this must never change. It therefore
uses neither the redactor nor the reader that decides what text is stored.
"""

from slowwave.requests import Message, Part
from slowwave_worker.domain.identity_mask import masked
from slowwave_worker.domain.ids import hash63


def fingerprint(message: Message) -> int:
    if isinstance(message.content, list):
        lines = [_line(part) for part in message.content]
    else:
        lines = [said] if (said := message.content or message.refusal) else []
    lines += [f"{c.function.name}({c.function.arguments})" for c in message.tool_calls or ()]
    role = "tool" if message.role == "function" else message.role
    return fingerprint_of_text(role, message.name, "\n".join(lines))


def fingerprint_of_text(role: str, name: str | None, text: str) -> int:
    return hash63(role, name or "", masked(text))


def _line(part: Part) -> str:
    return part.text or part.refusal or ("" if "text" in part.type else f"[{part.type}]")
