"""Cursors, and the order in which records are listed."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

import msgspec

from slowwave_worker.domain.record import Record
from slowwave_worker.errors import Invalid

SMALLEST_BATCH = 200


class Place(NamedTuple):
    said: float
    id: str  # ids rise through a session, so they break a tie


def place_of(record: Record) -> Place:
    return Place(record.said_at.timestamp(), record.id)


def cursor_at(place: object) -> str:
    return urlsafe_b64encode(msgspec.json.encode(place)).decode().rstrip("=")


def read_cursor[T](cursor: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(urlsafe_b64decode(cursor + "=="), type=shape)
    except ValueError, msgspec.MsgspecError:
        raise Invalid("cursor", "is not one that this server gave") from None
