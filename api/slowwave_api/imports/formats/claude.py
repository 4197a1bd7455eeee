"""Claude's export: `chat_messages`, which name their parents if the chat has branches."""

from slowwave.shapes.objects import fields_of
from slowwave_api.imports.fields import Fields
from slowwave_api.imports.formats.conversation import branch, conversation
from slowwave_api.imports.items import Conversation, Skipped

PARENT = "parent_message_uuid"


def read(position: str, chat: Fields) -> Conversation | None:
    if "chat_messages" not in chat:
        return None
    kept = messages = chat["chat_messages"]
    nodes = {m.get("uuid"): m for m in messages if isinstance(m, dict)}
    if any(m[PARENT] in nodes for m in nodes.values() if m.get(PARENT)):
        leaf = chat.get("current_leaf_message_uuid")
        kept = branch(nodes, leaf if leaf in nodes else list(nodes)[-1], PARENT)
    read = conversation(position, chat, kept, _message, out_of=len(messages))
    # To read them would change messages that are stored already, under the same ids.
    if uses := sum(map(_tool_uses, kept)):
        read.messages.append(Skipped("tool calls and their results", uses))
    return read


def _tool_uses(message: object) -> int:
    parts = fields_of(message).get("content")
    kinds = [fields_of(part).get("type") for part in parts] if isinstance(parts, list) else []
    return kinds.count("tool_use")


def _message(message: Fields) -> Fields:
    parts = [part for part in message.get("content") or () if part.get("type") == "text"]
    parts = parts or [{"text": message.get("text")}]
    # Fenced, so that a pasted document is not taken for the user's own words.
    pasted = filter(
        None, (file.get("extracted_content") for file in message.get("attachments") or ())
    )
    parts += [{"text": f"```\n{text}\n```"} for text in pasted]
    parts += [{"type": file.get("file_kind") or "file"} for file in message.get("files") or ()]
    return {
        "id": message.get("uuid"),
        "role": message["sender"],
        "content": parts,
        "at": message.get("created_at"),
    }
