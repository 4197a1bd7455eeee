"""What Redis remembers of a live session: its recent messages, and its buffer. It all expires."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from slowwave import limits
from slowwave_worker.domain.ids import digest, new_run
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Stored
from slowwave_worker.domain.resend import Known
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.turn import Turn
from slowwave_worker.errors import Contended
from slowwave_worker.storage.redis.database import Database, Transaction, encode

REMEMBERED_TURNS = limits.MESSAGES_PER_REQUEST
PREFIX = "slowwave:chat:"
PARTS = ("", ":messages", ":buffer", ":unsaid")

decode_turn = msgspec.json.Decoder(Turn).decode
decode_known = msgspec.json.Decoder(Known).decode


@dataclass
class Session:
    """A session as a request finds it, with the turns that the request has added."""

    owner: Owner
    key: str
    run: int
    length: int
    known: list[Known]  # those that were asked for by id, and then its latest
    arrived: float = 0  # when its last turn arrived
    said_at: datetime | None = None  # and when that was said
    space: str | None = None
    added: list[Turn] = field(default_factory=list)

    def append(self, turn: Turn) -> None:
        self.added.append(turn)
        self.known.append(Known.of(turn))
        self.length += 1
        self.arrived, self.said_at, self.space = turn.arrived, turn.said_at, turn.space


def _key(owner_key: str, session_id: str) -> str:
    return f"{PREFIX}{owner_key}:{digest(session_id)}"


def _keys_of(owner: Owner) -> str:
    return f"slowwave:chats:{owner.key}"


class Sessions:
    def __init__(self, database: Database, buffer_turns: int, lifetime: timedelta) -> None:
        self._database = database
        self._buffer_turns = buffer_turns
        self._lifetime_s = max(1, int(lifetime.total_seconds()))

    def read(self, owner: Owner, session_id: str, ids: Sequence[str], *, whole: bool) -> Session:
        """Its messages with these ids and, if `whole`, all that are remembered."""
        key, id_fields = _key(owner.key, session_id), [f"#{id}" for id in ids]
        (run, length, arrived, said_at, space, *fingerprints), entries, unsaid = (
            self._database.read_many(
                [
                    ("HMGET", key, "run", "length", "arrived", "said_at", "space", *id_fields),
                    ("LRANGE", f"{key}:messages", 0 if whole else -1, -1),
                    ("SMEMBERS", f"{key}:unsaid"),
                ]
            )
        )
        recent = [decode_known(entry) for entry in entries]
        listed = {known.message_id for known in recent}
        found = dict(zip(ids, fingerprints, strict=True)).items()
        older = [Known(id, int(mark)) for id, mark in found if mark and id not in listed]
        return Session(
            owner=owner,
            key=key,
            run=int(run or new_run()),
            length=int(length or 0),
            known=[
                m._replace(unsaid=True) if m.message_id in unsaid else m for m in older + recent
            ],
            arrived=float(arrived or 0),
            said_at=datetime.fromisoformat(said_at) if said_at else None,
            space=space,
        )

    def save(self, transaction: Transaction, session: Session) -> None:
        """The transaction fails with `Contended` if the session has grown since it was read."""
        if turns := session.added:
            length_read = session.length - len(turns)
            transaction.expect(["HGET", session.key, "length"], length_read or None)
            self.write(transaction, session, [Known.of(turn) for turn in turns], turns)

    def write(
        self,
        transaction: Transaction,
        session: Session,
        messages: Sequence[Known],
        buffered: Sequence[Turn],
    ) -> None:
        key, index = session.key, _keys_of(session.owner)
        said_at = session.said_at.isoformat() if session.said_at else ""
        transaction.add(
            "HSET", key, "run", session.run, "length", session.length,
            "arrived", session.arrived, "said_at", said_at,
        )  # fmt: skip
        if session.space:
            transaction.add("HSET", key, "space", session.space)
        by_id = (part for m in messages for part in (f"#{m.message_id}", m.fingerprint))
        transaction.add_many(["HSET", key], by_id)
        transaction.add_many(["RPUSH", f"{key}:messages"], map(encode, messages))
        transaction.add("trim_session", key, f"{key}:messages", REMEMBERED_TURNS)
        transaction.add_many(
            ["RPUSH", f"{key}:buffer"], map(encode, buffered[-self._buffer_turns :])
        )
        transaction.add("LTRIM", f"{key}:buffer", -self._buffer_turns, -1)
        transaction.add("list_session", index, key, self._lifetime_s)
        for expiring in (*(key + part for part in PARTS), index):
            transaction.add("EXPIRE", expiring, self._lifetime_s)

    def buffer(self, scope: Scope, session_id: str) -> list[Turn]:
        """Whatever the scope's `where`, as a follow-up is read with all of the chat so far."""
        entries = self._database.read(
            "LRANGE", f"{_key(scope.owner_key, session_id)}:buffer", 0, -1
        )
        return [turn for turn in map(decode_turn, entries) if scope.has_space(turn.space)]

    def replace_in_buffers(self, by_id: Mapping[str, Stored]) -> None:
        """Put each turn in the place of the buffered one with that id. A tombstone takes it out."""
        # Later words are another turn's, and forgetting that turn would not find them here.
        by_id = {id: replace(r, later=()) if isinstance(r, Turn) else r for id, r in by_id.items()}
        turns = [turn for turn in by_id.values() if turn.kind == "turn"]
        for key in {_key(turn.owner.key, turn.sources[0].session_id) for turn in turns}:
            while True:
                try:
                    self._replace_in_buffer(key, by_id)
                    break
                except Contended:
                    continue

    def _replace_in_buffer(self, key: str, by_id: Mapping[str, Stored]) -> None:
        length, entries = self._database.read_many(
            [("HGET", key, "length"), ("LRANGE", f"{key}:buffer", 0, -1)]
        )
        with self._database.transaction() as transaction:
            transaction.expect(["HGET", key, "length"], length)
            for place, entry in enumerate(entries):
                if new := by_id.get(decode_turn(entry).id):
                    copy = encode(new) if isinstance(new, Turn) else ""
                    transaction.add("LSET", f"{key}:buffer", place, copy)
            transaction.add("LREM", f"{key}:buffer", 0, "")

    def mark_unsaid(self, records: Iterable[Stored]) -> None:
        """Note which turns were forgotten or corrected, so that sending them again adds nothing."""
        with self._database.transaction() as transaction:
            for turn in (record for record in records if record.kind == "turn"):
                [source] = turn.sources
                key = f"{_key(turn.owner.key, source.session_id)}:unsaid"
                transaction.add("SADD", key, source.message_id)
                transaction.add("EXPIRE", key, self._lifetime_s)

    def evict_idlest(self) -> None:
        """Let the idler half expire now, for a Redis that is full. The store has all of them."""
        keys = [
            key.removesuffix(":messages") for key in self._database.keys_like(f"{PREFIX}*:messages")
        ]
        left_ms = self._database.read_many(("PTTL", key) for key in keys)
        idlest = sorted(zip(left_ms, keys, strict=True))[: len(keys) // 2]
        with self._database.transaction() as transaction:
            transaction.add_many(["DEL"], (key + part for _, key in idlest for part in PARTS))

    def expire(self, transaction: Transaction, owner_key: str, session_id: str) -> None:
        transaction.add("DEL", *(_key(owner_key, session_id) + part for part in PARTS))

    def erase(self, transaction: Transaction, owner: Owner) -> None:
        keys = self._database.read("ZRANGE", _keys_of(owner), 0, -1)
        transaction.add_many(["DEL"], (key + part for key in keys for part in PARTS))
        transaction.add_many(["ZREM", _keys_of(owner)], keys)
