"""Open WebUI's export: a tree of messages, in the `history` of each `chat`."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from slowwave_api.imports.fields import Fields
from slowwave_api.imports.formats.conversation import branch, conversation, tool_part
from slowwave_api.imports.items import Conversation

# A reply draws each use of a tool as a panel in its text: the attributes, and then the body.
TOOL_PANEL = re.compile(
    r'<details (type="(?:tool_calls|code_interpreter)"[^<>]*+)>'
    r"\s*+(?:<summary>[^<]*+</summary>)?((?:[^<]++|<(?!/?details))*+)</details>"
)
ATTRIBUTE = re.compile(r'\b(\w++)="([^"]*+)"')


def read(position: str, record: Fields) -> Conversation | None:
    chat = record["chat"] if isinstance(record.get("chat"), dict) else record
    history = chat.get("history")
    if isinstance(history, dict) and isinstance(nodes := history.get("messages"), dict) and nodes:
        leaf = history.get("currentId")
        kept = branch(nodes, leaf if leaf in nodes else list(nodes)[-1], "parentId")
        return conversation(position, record, kept, _message, out_of=len(nodes))
    if chat is not record and "messages" in chat:  # from before it had branches
        return conversation(position, record, chat["messages"], _message)
    return None


def _message(message: Fields) -> Fields:
    role, content = message["role"], message["content"]
    if role == "assistant" and isinstance(content, str):
        content = [*_parts(content)]
    said = {"role": role, "content": content}
    return said | {"id": message.get("id"), "timestamp": message.get("timestamp")}


def _parts(reply: str) -> Iterator[Fields]:
    start = 0
    for panel in TOOL_PANEL.finditer(reply):
        yield from _text(reply[start : panel.start()])
        yield _tool_use(dict(ATTRIBUTE.findall(panel[1])), body=panel[2].strip())
        start = panel.end()
    yield from _text(reply[start:])


def _text(text: str) -> list[Fields]:
    return [{"text": text.strip()}] if text.strip() else []


def _tool_use(attributes: dict[str, str], body: str) -> Fields:
    if attributes["type"] == "code_interpreter":
        return tool_part("code_interpreter", body, _value(attributes.get("output")))
    result = _value(attributes.get("result") or body)
    return tool_part(
        _value(attributes.get("name")) or "", _value(attributes.get("arguments")), result
    )


def _value(escaped: str | None) -> str | None:
    """Text is written as a JSON string, and then escaped for HTML."""
    text = html.unescape(escaped or "")
    with suppress(ValueError):
        text = json.loads(text) if text.startswith('"') else text
    return text or None
