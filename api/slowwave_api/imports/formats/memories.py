"""What Mem0 and Zep have distilled: a `memory`, or the `fact` on an edge of Zep's graph."""

from slowwave_api.imports import fields
from slowwave_api.imports.fields import Fields
from slowwave_api.imports.items import RawMemory, Skipped

ENDED = ("invalid_at", "invalidat", "expired_at", "expiredat")
LAST_WORDED = ("updated_at", "updatedat", *fields.TIME)
KEPT_AS_METADATA = ("agent_id", "app_id", "run_id", "categories")


def read(position: str, memory: Fields) -> RawMemory | Skipped | None:
    name = fields.present(memory, fields.MEMORY)
    if not name or fields.present(memory, ("role", "messages")):
        return None
    if fields.first(memory, ENDED):
        return Skipped("facts that no longer hold")
    if not str(memory[name] or "").strip():
        return Skipped("memories with no text")
    labels = {label: memory[label] for label in KEPT_AS_METADATA if memory.get(label)}
    own = {
        "id": fields.identifier(memory, ("id", "uuid", "uuid_")),
        "text": memory[name],
        "metadata": labels | (memory.get("metadata") or {}) or None,
    }
    return RawMemory(position, fields.user(memory), own, fields.stamp(memory, LAST_WORDED))
