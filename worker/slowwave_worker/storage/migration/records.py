"""Format 1's records, parked work and export lines, as format 2's. All are plain JSON values."""

from typing import Any

import msgspec

from slowwave_worker.domain.identity import fingerprint
from slowwave_worker.domain.record import Stored
from slowwave_worker.domain.resend import UNKNOWN_PREDECESSOR
from slowwave_worker.language.echoes import SCRUBBED

Fields = dict[str, Any]

RENAMED = {"shelved_at": "made_dormant_at", "dormant_at": "dormant_since", "passing": "temporary"}


def upgraded(old: Fields) -> Fields:
    """One class stood for every kind of record. Fields that a kind lacks now are ignored."""
    new = {RENAMED.get(name, name): value for name, value in old.items()}
    new["sources"] = [
        source | {"message_id": source["id"], "turn_id": source["turn"]}
        for source in old.get("sources", ())
    ]
    if restored_at := old.get("restored_at"):
        new["restorations"] = [{"at": restored_at}]
    if old["kind"] == "turn":
        new["follows"] = UNKNOWN_PREDECESSOR
    if old.get("forgotten"):
        return new | {"is": "tombstone"}
    if old["kind"] != "turn":
        return new | {"is": "episode" if old["kind"] == "episode" else "statement"}
    [own] = new["sources"]
    edited = bool(old.get("revisions")) or SCRUBBED in old["text"]
    return new | {
        "is": "turn",
        "session_id": own["session_id"],
        "message_id": own["message_id"],
        "undated": own.get("undated", False),
        "edited": edited and not _is_as_sent(old),
    }


def _is_as_sent(turn: Fields) -> bool:
    return turn.get("fingerprint") == fingerprint(turn["role"], turn.get("name", ""), turn["text"])


def record_from(entry: str) -> Stored:
    record: Stored = msgspec.convert(upgraded(msgspec.json.decode(entry)), Stored)
    return record


def upgraded_parked(old: Fields) -> Fields:
    new = old | {"queued": [q | {"turn": upgraded(q["turn"])} for q in old.get("queued", ())]}
    if waiting := old.get("waiting"):
        turns = [[turn_id, tokens, arrived, 0] for turn_id, _, tokens, arrived in waiting]
        new["segment"] = {"turns": turns}
    return new


def upgraded_export_line(line: Any) -> Any:
    """An export is restored in pieces, of which only the first has the header, so go by shape."""
    try:
        match line:
            case {"record": dict() as record} if "is" not in record:
                return line | {"record": upgraded(record)}
            case {"parked": {"queued": [{"turn": dict() as turn}, *_]}} if "is" not in turn:
                return line | {"parked": upgraded_parked(line["parked"])}
    except (KeyError, TypeError) as error:
        raise ValueError(f"it is not a whole record ({error})") from None
    return line
