"""How the service is doing, for one tenant or for all."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

from slowwave.replies import ModelUse, Status
from slowwave_worker.domain.clock import Clock
from slowwave_worker.encoders.languages import language_warning
from slowwave_worker.storage.disk import Disk
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.inbox import InboxStream
from slowwave_worker.storage.redis.metrics import Metrics
from slowwave_worker.storage.redis.parking import Parking
from slowwave_worker.storage.redis.pending import Pending

VERSION = version("slowwave")
UNREAD_INBOX_S = 60


def _by_reason(rejections: Mapping[str, float], tenant: str | None) -> dict[str, int]:
    counts = Counter[str]()
    for label, count in rejections.items():
        reason, _, whose = label.partition(" ")
        if tenant in (None, whose):
            counts[reason] += int(count)
    return dict(counts.most_common())


@dataclass(frozen=True)
class Monitor:
    """Its totals are kept in Redis, so every process reports those of all."""

    database: Database
    unindexed: Pending
    undistilled: Pending
    inbox: InboxStream
    parking: Parking
    flags: Flags
    metrics: Metrics
    distiller_name: str
    embedder_name: str
    clock: Clock
    disk: Disk | None

    def status(self, tenant: str | None) -> Status:
        """One tenant's view, or with None everyone's."""
        unindexed, undistilled = self.unindexed.load(tenant), self.undistilled.load(tenant)
        oldest = min(filter(None, (unindexed.oldest, undistilled.oldest)), default=None)
        counters, last_sweep = self.metrics.read(), self.flags.last_sweep.get()
        warnings = [
            self._inbox_warning(),
            self.database.memory().warning,
            self.disk.room().warning if self.disk else None,
            language_warning(self.embedder_name, counters, tenant),
        ]
        asked = self.flags.unanswered_since(tenant).get() if tenant and undistilled.turns else None

        def total(name: str) -> int:
            return int(counters[name][tenant] if tenant else sum(counters[name].values()))

        return Status(
            version=VERSION,
            tenant=tenant or "*",
            distiller=self.distiller_name,
            embedder=self.embedder_name,
            backlog=unindexed.turns + undistilled.turns,
            backlog_age_s=self._seconds_since(oldest),
            unindexed=unindexed.turns,
            inbox=self.inbox.length(),
            parked=self.parking.turns(tenant),
            last_sweep=datetime.fromisoformat(last_sweep) if last_sweep else None,
            warnings=list(filter(None, warnings)),
            llm=ModelUse(
                calls=total("llm_calls"),
                failures=total("llm_failures"),
                prompt_tokens=total("llm_prompt_tokens"),
                completion_tokens=total("llm_completion_tokens"),
                rejections=_by_reason(counters["llm_rejections"], tenant),
                paused=self.flags.model_pause.get() or self.flags.model_pause_reason.get(),
                last_error=self.flags.last_distil_error(tenant).get() if tenant else None,
                unanswered_s=self._seconds_since(float(asked or 0)),
            ),
        )

    def _inbox_warning(self) -> str | None:
        """Its turns are in no backlog until they are read, so nothing else would tell of them."""
        waited_s = self.inbox.oldest_age_s()
        if waited_s < UNREAD_INBOX_S:
            return None
        return f"An inbox entry has been unread for {waited_s // 60:.0f} min. Is a worker running?"

    def _seconds_since(self, timestamp: float | None) -> float:
        return round(max(0, self.clock().timestamp() - timestamp), 3) if timestamp else 0
