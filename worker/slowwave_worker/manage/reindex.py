"""Rebuilding the store while the service is stopped: for another embedder, or to shed bytes."""

from dataclasses import dataclass

from slowwave_worker.storage.compaction import Compactor
from slowwave_worker.storage.qdrant.rebuild import Progress
from slowwave_worker.storage.store import Store


@dataclass(frozen=True)
class Reindexer:
    store: Store
    compactor: Compactor

    def reindex(self, progress: Progress) -> None:
        self.store.rebuild(embed=True, progress=progress)

    def compact(self, progress: Progress) -> None:
        """Leave no byte of what has been erased in either store's files."""
        if not self.compactor.covers_qdrant:
            self.store.rebuild(embed=False, progress=progress)
        self.compactor.run()
