"""Getting erased text out of the stores' files, in time, while they go on answering."""

import time
from contextlib import suppress
from uuid import uuid4

import structlog

from slowwave_worker.errors import Contended
from slowwave_worker.storage.folder import Folder
from slowwave_worker.storage.redis import append_only
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.flags import Flag

log = structlog.get_logger()

FIRST_GUESS_S_PER_POINT = 1 / 4000
GATHERING_SHARE = 0.1  # of the time allowed
IDLE_S_PER_BUSY_S = 100
SLOWDOWN_UNDER_LOAD = 3
RETRY_SHARE = 0.05


def gathering_s(work_s: float, allowed_s: float) -> float:
    """How long erasures may gather before one compaction, of `work_s`, takes them all.

    A small store waits little, since it costs little. A large one waits as long as it can.
    """
    cheap_enough_s = GATHERING_SHARE * allowed_s + IDLE_S_PER_BUSY_S * work_s
    latest_s = (1 - GATHERING_SHARE) * allowed_s - SLOWDOWN_UNDER_LOAD * work_s
    return min(cheap_enough_s, latest_s)


class Compactor:
    """Rewrites Redis's append-only file and, in the embedded server, the Edge shards."""

    def __init__(
        self,
        database: Database,
        needed: Flag,
        allowed_s: float,
        folder: Folder | None,
    ) -> None:
        self._database = database
        self._needed = needed
        self._allowed_s = allowed_s
        self._edge = folder.edge if folder else None
        self._disk = folder.disk if folder else None
        self._s_per_point = FIRST_GUESS_S_PER_POINT
        self._redis_s = 0.0
        self._waiting_since: float | None = None  # when the oldest erasure was noticed
        self._not_before = float("-inf")
        self._is_overdue = False

    @property
    def covers_qdrant(self) -> bool:
        return self._edge is not None

    def resume(self) -> None:
        """Call at a start: what an earlier run left to do may have waited long enough."""
        self._is_overdue = self._needed.get() is not None

    def run_if_due(self) -> None:
        now = time.monotonic()
        if self._needed.get() is None:
            self._waiting_since = None
            return
        self._waiting_since = self._waiting_since or now
        if now >= self._not_before and self._is_due(now - self._waiting_since):
            self._not_before = now + RETRY_SHARE * self._allowed_s
            self.run()

    def _is_due(self, waited_s: float) -> bool:
        if self._is_overdue or (self._disk and self._disk.is_full()):
            return True
        points = sum(self._edge.points_by_collection().values()) if self._edge else 0
        work_s = self._redis_s + points * self._s_per_point
        return waited_s >= gathering_s(work_s, self._allowed_s)

    def run(self) -> None:
        # The flag stays set until the end, for a kill. An erasure meanwhile overwrites this mark.
        started, mark = time.monotonic(), f"compacting {uuid4()}"
        self._needed.set(mark)
        if self._disk:
            self._disk.require_bytes(self._database.memory().used)
        append_only.rewrite(self._database)
        self._redis_s = time.monotonic() - started
        if self._edge:
            counts = self._edge.points_by_collection()
            copy_s = sum(map(self._edge.compact, counts))
            self._s_per_point = copy_s / max(1, sum(counts.values()))
        ended = time.monotonic()
        if ended - (self._waiting_since or started) > self._allowed_s:
            log.warning("erasure_late", allowed_s=self._allowed_s)
        log.info("compacted", seconds=round(ended - started, 2))
        self._waiting_since, self._is_overdue = started, False
        with suppress(Contended):
            with self._database.transaction() as transaction:
                transaction.expect(["GET", self._needed.key], mark)
                transaction.add("DEL", self._needed.key)
            self._waiting_since = None
