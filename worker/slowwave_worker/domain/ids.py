"""The ids and hashes by which records are found.

A turn's id is a UUID whose bits say where it stands: its run (a stretch of one session), its
place in that run, and a passage number. So search can tell from ids alone which hits are
neighbours, and no vector ever holds another turn's words. Other records have place 0.
"""

import secrets
from hashlib import blake2b
from uuid import UUID

PASSAGE_BITS = 12
PLACE_BITS = 28
RUN_BITS = 128 - PLACE_BITS - PASSAGE_BITS
PLACE_MASK = (1 << PLACE_BITS) - 1


def digest(*parts: str, size: int = 16) -> str:
    joined = "".join([f"{len(part)}:{part}" for part in parts])
    return blake2b(joined.encode(), digest_size=size).hexdigest()


def hash63(*parts: str) -> int:
    """A hash that fits Qdrant's integer index."""
    return int(digest(*parts, size=8), 16) >> 1


def new_run() -> int:
    return secrets.randbits(RUN_BITS)


def turn_id(run: int, place: int) -> str:
    return id_at(run << PLACE_BITS | place)


def id_at(position: int, passage: int = 0) -> str:
    hex = f"{position << PASSAGE_BITS | passage:032x}"  # several times quicker than UUID's own str
    return f"{hex[:8]}-{hex[8:12]}-{hex[12:16]}-{hex[16:20]}-{hex[20:]}"


def address_of(point_id: str | UUID) -> tuple[int, int]:
    """A point's position and its passage number."""
    number = int(point_id.replace("-", ""), 16) if isinstance(point_id, str) else point_id.int
    return number >> PASSAGE_BITS, number & (1 << PASSAGE_BITS) - 1


def position_of(record_id: str) -> int:
    """A number that is one more for a turn than for the turn before it."""
    return int(record_id.replace("-", ""), 16) >> PASSAGE_BITS


def around(position: int, reach: int) -> range:
    """The positions near a turn, its own included. Other records have none."""
    place = position & PLACE_MASK
    return range(position - min(reach, place - 1), position + reach + 1) if place else range(0)


def neighbour(turn: str, offset: int) -> str:
    """The id of the turn this many places on in the same run, if there is one."""
    return id_at(position_of(turn) + offset)


def new_id() -> str:
    """An id for a record that has no neighbours."""
    return turn_id(new_run(), 0)


def derived_id(*parts: str) -> str:
    """The same, but always the same one for the same parts."""
    return turn_id(int(digest(*parts, size=RUN_BITS // 8), 16), 0)
