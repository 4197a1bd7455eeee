"""Copying the store into a fresh collection, and switching to that. Nobody may write meanwhile."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from slowwave_worker.batching import batched
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.storage.qdrant import points
from slowwave_worker.storage.qdrant.alias import CollectionAlias, Layout
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.filters import all_of, having_ids
from slowwave_worker.storage.redis.leases import Lease

BATCH = 200
Progress = Callable[[int, int], object]
Convert = Callable[[Collection, list[Any]], Iterable[Any]]  # from ids to the points to write


def as_they_are(old: Collection, ids: list[Any]) -> Iterable[Any]:
    return (points.with_payload(p, p.payload) for p in old.retrieve(ids, True, vectors=True))


def embedded_again(encoder: Encoder, old: Collection, ids: list[Any]) -> Iterable[Any]:
    found = [(str(point.id), point.payload) for point in old.retrieve(ids, True)]
    searched = [(id, held) for id, held in found if "record" in held and "span" in held]
    records = {id: points.decode_record(held["record"]) for id, held in searched}
    passages = encoder.passages([record.text for record in records.values()])
    for id, held in found:
        if record := records.get(id):
            yield from points.points(record, passages[record.text], held)
        elif "span" not in held:
            yield points.without_vectors(id, held)


@dataclass(frozen=True)
class Rebuild:
    alias: CollectionAlias
    lease: Lease
    progress: Progress

    def run(self, layout: Layout, target: Layout, convert: Convert, draft: str | None) -> Layout:
        """An interrupted run is resumed if it had the same `draft` name."""
        shards = self.alias.shards_for_a_new_collection()
        target = replace(target, generation=layout.generation + 1, draft=None, shards=shards)
        draft = f"{draft} in {shards} shards" if draft and shards else draft
        old, new = self.alias.collection(layout), self.alias.collection(target)
        old.require_every_replica()
        self.alias.drop_the_one_before(layout)
        if draft is None or layout.draft != draft:
            new.drop()
            self.alias.write(replace(layout, draft=draft))
        new.create(target.dimensions)
        self._copy(old, new, convert, is_frozen=layout.format < target.format)
        self.lease.check()
        self.alias.write(target)
        old.drop()
        return target

    def _copy(self, old: Collection, new: Collection, convert: Convert, is_frozen: bool) -> None:
        """Unless `old` is frozen, it may have been written to since an interrupted run."""
        for batch in () if is_frozen else batched(new.scroll(None, False), BATCH):
            ids = [str(point.id) for point in batch]
            if gone := set(ids) - set(_fences(old, ids)):
                new.delete(all_of(having_ids(list(gone))))
        total, done = old.count(None), 0
        for batch in batched(old.scroll(None, ["fence"]), BATCH):
            copied = _fences(new, [point.id for point in batch])
            current = (
                p.id for p in batch if is_frozen or copied.get(str(p.id)) == p.payload["fence"]
            )
            up_to_date = {id for id in current if str(id) in copied}
            new.put(convert(old, [point.id for point in batch if point.id not in up_to_date]))
            done += len(batch)
            self.progress(done, total)
        new.sync()


def _fences(collection: Collection, ids: list[Any]) -> dict[str, int]:
    return {str(point.id): point.payload["fence"] for point in collection.retrieve(ids, ["fence"])}
