"""Owners, and the ids and hashes by which records are found.

A turn's id is a UUID whose bits say where it stands: its run (a stretch of one session), its
place in that run, and a passage number. So search can tell from ids alone which hits are
neighbours, and no vector ever holds another turn's words.
"""

import secrets
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple
from uuid import UUID

PASSAGE_BITS = 12
PLACE_BITS = 28
RUN_BITS = 128 - PLACE_BITS - PASSAGE_BITS


def digest(*parts: str, size: int = 16) -> str:
    joined = "".join([f"{len(part)}:{part}" for part in parts])
    return blake2b(joined.encode(), digest_size=size).hexdigest()


def tag(*parts: str) -> int:
    """A label that records are looked up by: 63 bits, to fit Qdrant's integer index."""
    return int(digest(*parts, size=8), 16) >> 1


class Owner(NamedTuple):
    tenant: str
    user_id: str

    @property
    def key(self) -> str:
        """How keys, filters and logs name the owner: safe to print, whatever the id holds."""
        return _owner_key(self)


@lru_cache(maxsize=1024)
def _owner_key(owner: Owner) -> str:
    return f"{owner.tenant}:{digest(*owner)}"


def tenant_of(owner_key: str) -> str:
    return owner_key.partition(":")[0]


def new_run() -> int:
    return secrets.randbits(RUN_BITS)


def turn_id(run: int, place: int) -> str:
    return id_at(run << PLACE_BITS | place)


def id_at(position: int, passage: int = 0) -> str:
    hex = f"{position << PASSAGE_BITS | passage:032x}"  # several times quicker than UUID's own str
    return f"{hex[:8]}-{hex[8:12]}-{hex[12:16]}-{hex[16:20]}-{hex[20:]}"


def position_of(point_id: str | UUID) -> tuple[int, int]:
    """A point's position, which is one more than the turn's before it, and its passage."""
    number = int(point_id.replace("-", ""), 16) if isinstance(point_id, str) else point_id.int
    return number >> PASSAGE_BITS, number & (1 << PASSAGE_BITS) - 1


def neighbour(turn: str, offset: int) -> str:
    """The id of the turn this many places on in the same run, if there is one."""
    return id_at(position_of(turn)[0] + offset)


def new_id() -> str:
    """An id for a record that has no neighbours."""
    return turn_id(new_run(), 0)
