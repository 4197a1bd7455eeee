"""How a record is laid out as Qdrant points: one for the record, one for each further passage."""

from base64 import b64encode
from binascii import a2b_base64
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from qdrant_client import models

from slowwave_worker.domain import lifecycle, supersession
from slowwave_worker.domain.ids import id_at, position_of, tag
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import PROFILE_KINDS, STATEMENT_KINDS, Record
from slowwave_worker.encoders.embedders import Floats, unit
from slowwave_worker.encoders.encoder import Passage

Shelf = Literal["said", "replied", "distilled", "forgotten"]
Label = tuple[str, ...]

TURNS: tuple[Shelf, ...] = ("said", "replied")
LIVE: tuple[Shelf, ...] = (*TURNS, "distilled")
EVERY: tuple[Shelf, ...] = (*LIVE, "forgotten")
DENSE, SPARSE = "dense", "sparse"

INDEXES: dict[str, Any] = {
    "shelf": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    "tags": models.IntegerIndexParams(
        type=models.IntegerIndexType.INTEGER, lookup=True, range=False
    ),
    "fence": models.IntegerIndexParams(
        type=models.IntegerIndexType.INTEGER, lookup=False, range=True
    ),
    "days": models.PayloadSchemaType.FLOAT,
    "order": models.PayloadSchemaType.FLOAT,
    "due": models.PayloadSchemaType.FLOAT,
}


def shelf_of(record: Record) -> Shelf:
    if record.forgotten:
        return "forgotten"
    return "distilled" if record.kind != "turn" else "said" if record.role == "user" else "replied"


def in_session(session_id: str) -> Label:
    return ("session", session_id)


def from_turn(session_id: str, turn_id: str) -> Label:
    """Carried by the turn itself, by its tombstone, and by all that cites it."""
    return ("turn", session_id, turn_id)


def with_fingerprint(turn: Record) -> Label:
    return ("fingerprint", turn.sources[0].session_id, str(turn.fingerprint))


def of_kind(kind: str) -> Label:
    return ("kind", kind)


def linked_to(record_id: str) -> Label:
    """Carried by what the record supersedes, and by what it cites."""
    return ("linked", record_id)


STANDING_CONSTRAINT: Label = ("standing constraint",)
PROFILE = [of_kind(kind) for kind in PROFILE_KINDS]


def _wording(statement: Record) -> list[Label]:
    topic, gist = supersession.topic(statement), sorted(supersession.gist(statement))
    labels: list[Label] = [("text", statement.text.casefold())]
    if statement.attribute is None:
        return [*labels, ("gist", *gist)]
    return labels + [("value", *topic, term) for term in gist]


def bearing_on(statement: Record) -> list[Label]:
    """The labels of whatever could repeat the statement, supersede it or give way to it."""
    reach = "topic" if statement.exclusive else "exclusive"
    return [*_wording(statement), (reach, *supersession.topic(statement))]


def _labels(record: Record) -> Iterable[Label]:
    for source in record.sources:
        yield in_session(source.session_id)
        yield from_turn(source.session_id, source.id)
    if record.kind == "turn":
        yield with_fingerprint(record)
        return
    yield of_kind(record.kind)
    yield from map(linked_to, filter(None, (record.superseded_by, *record.cited_by)))
    if record.kind in STATEMENT_KINDS and not record.forgotten:
        yield from _wording(record)
        if record.attribute:
            yield ("topic", *supersession.topic(record))
        if record.attribute and record.exclusive:
            yield ("exclusive", *supersession.topic(record))
        if record.kind == "constraint" and not record.superseded_by:
            yield STANDING_CONSTRAINT


def _days(record: Record) -> list[int]:
    said = {record.at.date(), *(source.at.date() for source in record.sources)}
    return sorted(day.toordinal() for day in said.union(*record.happened))


def payload(record: Record, policy: Policy, fence: int) -> dict[str, Any]:
    """The record, as one JSON string, beside the indexed fields that find it."""
    owner = record.owner.key
    due = None if record.forgotten else lifecycle.due_at(record, policy)
    return {
        "shelf": f"{owner}:{shelf_of(record)}",
        "tags": list({tag(owner, *label) for label in _labels(record)}),
        "days": _days(record),
        "order": -record.said_at.timestamp(),
        "due": due and due.timestamp(),
        "fence": fence,
        "record": msgspec.json.encode(record).decode(),
    }


def passage_ids(record_id: str, first: int, end: int) -> list[str]:
    return [id_at(position_of(record_id)[0], number) for number in range(first, end)]


def points(record: Record, passages: Sequence[Passage], head: dict[str, Any]) -> list[Any]:
    if not passages:
        return [models.PointStruct(id=record.id, vector={}, payload=head)]
    shared = {field: head[field] for field in ("shelf", "days", "fence")}
    if record.kind != "turn":
        shared["tags"] = [tag(record.owner.key, *of_kind(record.kind))]
    ids = passage_ids(record.id, 0, len(passages))
    return [
        models.PointStruct.model_construct(
            id=id,
            vector={DENSE: passage.dense.tolist(), SPARSE: sparse_vector(passage.sparse)},
            payload={**(head if id == record.id else shared), **_sketches(passage)},
        )
        for id, passage in zip(ids, passages, strict=True)
    ]


def sparse_vector(vector: Any) -> models.SparseVector:
    return models.SparseVector.model_construct(indices=vector.indices, values=vector.values)


def _sketches(passage: Passage) -> dict[str, Any]:
    # Reading a byte-a-number copy of the vector from the payload is far quicker than the vector.
    thumb = np.round(passage.dense * (127 / max(np.abs(passage.dense).max(), 1e-9)))
    return {
        "span": list(passage.span),
        "thumb": b64encode(thumb.astype(np.int8).tobytes()).decode(),
        "words": b64encode(passage.word_signs).decode(),
    }


class Sketch(NamedTuple):
    """What a point's payload says about its passage."""

    span: tuple[int, int] | None = None
    thumb: bytes = b""
    word_signs: bytes = b""

    @classmethod
    def of(cls, payload: dict[str, Any]) -> "Sketch":
        thumb, words = payload.get("thumb", ""), payload.get("words", "")
        return cls(payload.get("span"), a2b_base64(thumb), a2b_base64(words))


def vectors_of(sketches: Sequence[Sketch], dimensions: int) -> Floats:
    joined = b"".join(sketch.thumb or bytes(dimensions) for sketch in sketches)
    return unit(np.frombuffer(joined, np.int8).reshape(-1, dimensions).astype(np.float32))
