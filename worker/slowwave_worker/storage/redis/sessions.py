"""What Redis remembers of a live session: its recent ids, and its buffer. All of it expires."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import msgspec
from redis import Redis
from redis.client import Pipeline

from slowwave import limits
from slowwave_worker.domain.ids import Owner, digest, new_run
from slowwave_worker.domain.record import Record

REMEMBERED_TURNS = limits.MESSAGES_PER_REQUEST

decode_record = msgspec.json.Decoder(Record).decode


@dataclass
class Session:
    """A session as one request finds it."""

    key: str
    run: int
    length: int
    fingerprints: dict[str, int]  # for those of the request's ids that it has seen


class Sessions:
    def __init__(self, redis: Redis, buffer_turns: int, lifetime: timedelta) -> None:
        self._redis = redis
        self._buffer_turns = buffer_turns
        self._lifetime = lifetime

    @staticmethod
    def key(owner: Owner, session_id: str) -> str:
        return f"slowwave:session:{owner.key}:{digest(session_id)}"

    def read(self, key: str, ids: Sequence[str]) -> Session:
        run, length, *marks = self._redis.hmget(key, ["run", "length", *(f"#{id}" for id in ids)])
        seen = {id: int(mark) for id, mark in zip(ids, marks, strict=True) if mark}
        return Session(key, int(run or new_run()), int(length or 0), seen)

    def trail(self, session: Session, count: int = 0) -> list[tuple[int, str]]:
        """The fingerprint and id of each remembered turn, or of the oldest `count`."""
        steps = self._redis.lrange(f"{session.key}:trail", 0, count - 1)
        return [(int(mark), id) for mark, _, id in (str(step).partition(" ") for step in steps)]

    def append(self, pipe: Pipeline, session: Session, turns: Sequence[Record]) -> None:
        key, length = session.key, session.length + len(turns)
        marks = {turn.sources[0].id: turn.fingerprint for turn in turns}
        if (excess := min(session.length, REMEMBERED_TURNS) + len(turns) - REMEMBERED_TURNS) > 0:
            pipe.hdel(key, "#", *(f"#{id}" for _, id in self.trail(session, excess)))
        pipe.hset(key, mapping={"run": str(session.run), "length": length})
        pipe.hset(key, mapping={f"#{id}": mark for id, mark in marks.items()})
        pipe.rpush(f"{key}:trail", *(f"{mark} {id}" for id, mark in marks.items()))
        pipe.ltrim(f"{key}:trail", -REMEMBERED_TURNS, -1)
        pipe.rpush(f"{key}:buffer", *map(msgspec.json.encode, turns[-self._buffer_turns :]))
        pipe.ltrim(f"{key}:buffer", -self._buffer_turns, -1)
        for part in ("", ":trail", ":buffer"):
            pipe.expire(key + part, self._lifetime)

    def buffer(self, owner: Owner, session_id: str) -> list[Record]:
        entries = self._redis.lrange(f"{self.key(owner, session_id)}:buffer", 0, -1)
        return [decode_record(entry) for entry in entries]

    def rewrite(self, turns: Collection[Record]) -> None:
        """Bring the buffers' copies of these turns up to date. A tombstone takes its turn out."""
        self.swap({turn.id: turn for turn in turns})

    def swap(self, by_id: Mapping[str, Record]) -> None:
        """Put each turn in the place of the buffered one with that id."""
        turns = by_id.values()
        for key in {f"{self.key(t.owner, t.sources[0].session_id)}:buffer" for t in turns}:

            def edit(pipe: Pipeline, key: str = key) -> None:
                entries = self._redis.lrange(key, 0, -1)
                pipe.multi()
                for place, entry in enumerate(entries):
                    if turn := by_id.get(decode_record(entry).id):
                        copy = "" if turn.forgotten else msgspec.json.encode(turn).decode()
                        pipe.lset(key, place, copy)
                pipe.lrem(key, 0, "")

            self._redis.transaction(edit, key)

    def erase(self, owner: Owner) -> None:
        keys = list(self._redis.scan_iter(f"slowwave:session:{owner.key}:*", count=5000))
        if keys:
            self._redis.delete(*keys)
