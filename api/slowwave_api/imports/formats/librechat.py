"""LibreChat's export of a conversation: its messages in a list, or nested in `messagesTree`."""

from collections.abc import Iterator

from slowwave.shapes.objects import first
from slowwave_api.imports.fields import Fields
from slowwave_api.imports.formats.conversation import branch, conversation, tool_part
from slowwave_api.imports.items import Conversation, Skipped


def read(position: str, chat: Fields) -> Conversation | None:
    roots = chat.get("messagestree") or chat.get("messages")
    if not (isinstance(roots, list) and any(map(_is_own, roots[:1]))):
        return None
    nodes = {message["messageId"]: message for message in _flattened(roots)}
    # It does not say which branch was on screen. It opens on the newest, which comes last.
    kept = branch(nodes, list(nodes)[-1], "parentMessageId")
    return conversation(position, chat, kept, _message, out_of=len(nodes))


def _is_own(message: object) -> bool:
    return isinstance(message, dict) and {"isCreatedByUser", "messageId"} <= message.keys()


def _flattened(roots: list[Fields]) -> Iterator[Fields]:
    waiting = roots[::-1]
    while waiting:
        yield (message := waiting.pop())
        waiting += reversed(message.get("children") or ())


def _message(message: Fields) -> Fields | Skipped:
    if message.get("error"):
        return Skipped("error messages")
    parts = [_part(part) for part in message.get("content") or () if _is_said(part)]
    if not any("text" in part for part in parts) and message.get("text"):
        parts.append({"text": message["text"]})
    return {
        "id": message["messageId"],
        "role": "user" if message["isCreatedByUser"] else "assistant",
        "content": parts,
        "createdat": message.get("createdAt"),
    }


def _is_said(part: Fields | None) -> bool:
    return part is not None and part.get("type") in ("text", "tool_call")


def _part(part: Fields) -> Fields:
    if part["type"] == "text":
        return {"text": part["text"]}
    call = part["tool_call"]
    use = call.get(call.get("type")) or call  # OpenAI's assistants nest it under its type
    arguments = first(use, "args", "arguments", "input")
    return tool_part(use.get("name") or call["type"], arguments, first(use, "output", "outputs"))
