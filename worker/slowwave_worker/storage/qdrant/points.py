"""How a record is laid out as Qdrant points: one for the record, one for each further passage."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
from qdrant_client import models
from qdrant_edge import Bm25, Bm25Config, TokenizerType

from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.ids import id_at, position_of
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record, Stored, Tombstone
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import UserSummary, summary_id
from slowwave_worker.encoders.encoder import Passage
from slowwave_worker.storage.qdrant import labels
from slowwave_worker.storage.search import Partition, StoredPassage

Payload = dict[str, Any]

DENSE, SPARSE = "dense", "sparse"
INT8_RANGE = 127

INDEXES: dict[str, Any] = {
    "partition": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    "labels": models.IntegerIndexParams(
        type=models.IntegerIndexType.INTEGER, lookup=True, range=False
    ),
    "fence": models.IntegerIndexParams(
        type=models.IntegerIndexType.INTEGER, lookup=False, range=True
    ),
    "days": models.PayloadSchemaType.FLOAT,
    "order": models.PayloadSchemaType.FLOAT,
    "due": models.PayloadSchemaType.FLOAT,
}
BM25 = Bm25(Bm25Config(tokenizer=TokenizerType.Multilingual, ascii_folding=True, avg_len=30))

decode_record: Callable[[str], Any] = msgspec.json.Decoder(Stored).decode
decode_summary = msgspec.json.Decoder(UserSummary).decode


def partition_of(record: Stored) -> Partition:
    if isinstance(record, Turn):
        return "user_turns" if record.role == "user" else "other_turns"
    return "tombstones" if isinstance(record, Tombstone) else "distilled"


def partition_name(owner_key: str, partition: Partition, *, in_a_space: bool = False) -> str:
    """What has a space lies apart, so that a read with none needs no condition to leave it out."""
    return f"{owner_key}:{partition}{'_in_a_space' * in_a_space}"


def owner_key_of(payload: Payload) -> str:
    return str(payload["partition"].rpartition(":")[0])


def payload(record: Stored, policy: Policy, fence: int) -> Payload:
    """The record, as one JSON string, beside the indexed fields that find it."""
    owner_key = record.owner.key
    fields: Payload = {
        "partition": partition_name(owner_key, partition_of(record), in_a_space=bool(record.space)),
        "labels": labels.hashed(owner_key, labels.labels_of(record)),
        "fence": fence,
        "record": msgspec.json.encode(record).decode(),
    }
    if isinstance(record, Tombstone):
        return fields
    due = lifecycle.due_at(record, policy)
    newest_first = -record.said_at.timestamp()
    return fields | {"days": _days(record), "order": newest_first, "due": due and due.timestamp()}


def _days(record: Record) -> list[int]:
    said = {record.at.date(), *(source.at.date() for source in record.sources)}
    return sorted(day.toordinal() for day in said.union(*record.happened))


def further_passage_payload(record: Record, own: Payload) -> Payload:
    """What a search filters by, taken from the payload of the record's own point."""
    shared = {field: own[field] for field in ("partition", "days", "fence")}
    return shared | {"labels": labels.hashed(record.owner.key, labels.of_each_passage(record))}


def passage_ids(record_id: str, first: int, end: int) -> list[str]:
    return [id_at(position_of(record_id), number) for number in range(first, end)]


def without_vectors(id: str, own: Payload) -> models.PointStruct:
    return models.PointStruct.model_construct(id=id, vector={}, payload=own)


def points(record: Record, passages: Sequence[Passage], own: Payload) -> list[models.PointStruct]:
    """Further passages first: the presence of a record's own point says that they are there too."""
    if not passages:
        return [without_vectors(record.id, own)]
    position = position_of(record.id)
    return [
        models.PointStruct.model_construct(
            id=id_at(position, passage.number),
            vector={
                DENSE: passage.dense.tolist(),
                SPARSE: sparse_vector(BM25.embed_document(record.text[slice(*passage.span)])),
            },
            payload=(further_passage_payload(record, own) if passage.number else own)
            | _passage_fields(passage),
        )
        for passage in reversed(passages)
    ]


def with_payload(point: Any, payload: Payload) -> models.PointStruct:
    """A point that was read with its vectors, ready to be written."""
    vectors = {
        name: sparse_vector(vector) if name == SPARSE else vector
        for name, vector in (point.vector or {}).items()
    }
    return models.PointStruct.model_construct(id=str(point.id), vector=vectors, payload=payload)


def sparse_vector(vector: Any) -> models.SparseVector:
    return models.SparseVector.model_construct(indices=vector.indices, values=vector.values)


def _passage_fields(passage: Passage) -> Payload:
    # Reading an int8 copy of the vector from the payload is far quicker than reading the vector.
    scaled = np.round(passage.dense * (INT8_RANGE / np.abs(passage.dense).max(initial=1e-9)))
    return {
        "span": list(passage.span),
        "int8": b64encode(scaled.astype(np.int8).tobytes()).decode(),
        "words": b64encode(passage.word_signs).decode(),
    }


def stored_passage(payload: Payload) -> StoredPassage:
    return msgspec.convert(payload, StoredPassage)


def summary_point(summary: UserSummary, fence: int) -> models.PointStruct:
    owner_key = summary.owner.key
    fields = {
        "partition": partition_name(owner_key, "summary"),
        "labels": [labels.USER_SUMMARY],
        "fence": fence,
        "summary": msgspec.json.encode(summary).decode(),
    }
    return without_vectors(summary_id(owner_key), fields)
