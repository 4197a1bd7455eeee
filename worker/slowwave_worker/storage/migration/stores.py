"""Migrates Redis and Qdrant. It can be killed at any point, and carries on at the next start."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import structlog
from msgspec.structs import replace

from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import address_of, id_at
from slowwave_worker.domain.metadata import inheriting_metadata
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Stored, Tombstone, only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.storage.format import FORMAT
from slowwave_worker.storage.migration.queues import QueueMigration
from slowwave_worker.storage.migration.records import record_from
from slowwave_worker.storage.qdrant import points
from slowwave_worker.storage.qdrant.alias import CollectionAlias, Layout
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.rebuild import Progress, Rebuild
from slowwave_worker.storage.redis import stamp
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.leases import Lease

log = structlog.get_logger()

DRAFT = f"format {FORMAT}"
FENCE = 0  # below every lease to come
REPORT_EVERY_S = 2


@dataclass(frozen=True)
class Migration:
    database: Database
    alias: CollectionAlias
    queues: QueueMigration
    policy: Policy

    def run(self, lease: Lease) -> Layout | None:
        """The store's layout, up to date; None if there is no store yet."""
        layout, stamped = self.alias.read(), stamp.read(self.database)
        if stamped.format == FORMAT and stamped.embedder and layout and layout.format == FORMAT:
            return layout
        # From here on the earlier release refuses to start, so nothing else writes format 1.
        stamp.write(self.database, stamp.Stamp(FORMAT))
        self.queues.run(lease)
        if layout and layout.format < FORMAT:
            rebuild = Rebuild(self.alias, lease, _progress_log())
            layout = rebuild.run(layout, replace(layout, format=FORMAT), self._points, DRAFT)
            log.info("migrated", format=FORMAT)
        elif layout:
            self.alias.drop_the_one_before(layout)
        return layout

    def _points(self, old: Collection, ids: list[Any]) -> Iterator[Any]:
        """Vectors are kept as they are. Labels are worked out again, with today's stemmer."""
        found = old.retrieve(ids, True, vectors=True)
        own_ids = {str(point.id): id_at(address_of(point.id)[0]) for point in found}
        records = _records(old, own_ids.values())
        distilled = [r for r in records.values() if isinstance(r, Statement | Episode)]
        turns = _records(old, (source.turn_id for each in distilled for source in each.sources))
        records |= {r.id: r for r in inheriting_metadata(distilled, only(Turn, turns.values()))}
        for point in found:
            held, record = point.payload, records.get(own_ids[str(point.id)])
            if _is_account(point):
                yield points.summary_point(points.decode_summary(held["record"]), FENCE)
            elif isinstance(record, Tombstone) and record.id == str(point.id):
                yield points.without_vectors(record.id, points.payload(record, self.policy, FENCE))
            elif record and not isinstance(record, Tombstone):
                payload = points.payload(record, self.policy, FENCE)
                if record.id != str(point.id):
                    payload = points.further_passage_payload(record, payload)
                if "span" in held:
                    payload |= {"span": held["span"], "int8": held["thumb"], "words": held["words"]}
                yield points.with_payload(point, payload)


def _records(old: Collection, ids: Iterable[str]) -> dict[str, Stored]:
    found = old.retrieve(list(set(ids)), ["shelf", "record"])
    return {str(p.id): record_from(p.payload["record"]) for p in found if not _is_account(p)}


def _is_account(point: Any) -> bool:
    return bool(point.payload["shelf"].endswith(":accounts"))


def _progress_log() -> Progress:
    next_report = 0.0

    def report(done: int, total: int) -> None:
        nonlocal next_report
        if time.monotonic() >= next_report or done == total:
            next_report = time.monotonic() + REPORT_EVERY_S
            log.info("migrating", to_format=FORMAT, done=done, total=total)

    return report
