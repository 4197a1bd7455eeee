"""Rebuilding the store: to change the embedder, or to shed deleted bytes."""

from dataclasses import dataclass

from slowwave_worker.storage.qdrant.rebuild import Progress
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.flags import Flag
from slowwave_worker.storage.store import Store


@dataclass(frozen=True)
class Reindexer:
    store: Store
    database: Database
    needs_compaction: Flag

    def reindex(self, progress: Progress) -> None:
        self.store.rebuild(embed=True, progress=progress)

    def compact(self, progress: Progress) -> None:
        """Leave no byte of what has been erased in either store's files."""
        self.store.rebuild(embed=False, progress=progress)
        self.database.rewrite_log()
        self.needs_compaction.clear()
