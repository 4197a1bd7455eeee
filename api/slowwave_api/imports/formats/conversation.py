"""What the readers of whole conversations share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from slowwave.shapes.objects import as_text
from slowwave.shapes.parts import output_text
from slowwave_api.imports import fields
from slowwave_api.imports.fields import Fields
from slowwave_api.imports.items import Bad, Conversation, RawMessage, Skipped

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
CONVERSATION_ID = (*fields.SESSION, "uuid", "id", *fields.OTHER_SESSION)

MessageReader = Callable[[Any], Fields | Skipped]


def branch(nodes: Mapping[Any, Fields], leaf: Any, parent: str) -> list[Fields]:
    """The path from the root to the message that the user kept."""
    path: dict[Any, Fields] = {}
    while leaf in nodes and leaf not in path:
        path[leaf] = nodes[leaf]
        leaf = nodes[leaf].get(parent)
    return list(path.values())[::-1]


def tool_part(name: Any, arguments: Any, output: Any) -> Fields:
    """A call with its result, if it has one. Each is stored as a turn."""
    result = None if output is None else output_text(output)
    tool = {"name": name, "arguments": output_text(as_text(arguments)), "output": result}
    return {"type": "tool_use", "tool": tool}


def message(position: str, raw: Any, read: MessageReader) -> RawMessage | Bad | Skipped:
    try:
        own = read(raw)
        return own if isinstance(own, Skipped) else RawMessage(position, own, fields.stamp(own))
    except MALFORMED as error:
        cause = f"has no {error}" if isinstance(error, KeyError) else "is not a message"
        return Bad(position, cause)


def conversation(
    position: str, record: Fields, kept: Sequence[Any], read: MessageReader, out_of: int = 0
) -> Conversation:
    """`out_of` counts the messages of every branch."""
    if not isinstance(kept, list):
        raise TypeError
    messages = [message(f"{position}, message {n}", raw, read) for n, raw in enumerate(kept, 1)]
    if out_of > len(kept):
        messages.append(Skipped("messages on other branches", out_of - len(kept)))
    id = fields.identifier(record, CONVERSATION_ID)
    return Conversation(id, fields.user(record), fields.stamp(record), messages)
