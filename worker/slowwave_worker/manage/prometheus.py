"""How the service is doing, as Prometheus reads it."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from slowwave.replies import Status
from slowwave_worker.domain.rejection import REASONS
from slowwave_worker.manage.status import Monitor
from slowwave_worker.storage.redis.metrics import cumulative

COUNTERS = {
    "turns_accepted": "Turns accepted.",
    "llm_calls": "Calls to the model.",
    "llm_failures": "Calls to the model that failed.",
    "llm_prompt_tokens": "Prompt tokens, as the provider counts them.",
    "llm_completion_tokens": "Completion tokens, as the provider counts them.",
}
HISTOGRAMS = {"index_lag": "From published to recallable.", "recall": "Time to answer a recall."}


@dataclass(frozen=True)
class Collector:
    monitor: Monitor

    def collect(self) -> Iterator[Metric]:
        now, counters = self.monitor.status(None), self.monitor.metrics.read()
        yield from self._gauges(now)
        for name, meaning in COUNTERS.items():
            yield CounterMetricFamily(f"slowwave_{name}", meaning, sum(counters[name].values()))
        changes = CounterMetricFamily(
            "slowwave_sweep_changes", "Changes by the sweep.", labels=["change"]
        )
        for change, count in counters["sweep_changes"].items():
            changes.add_metric([change], count)
        yield changes
        rejections = CounterMetricFamily(
            "slowwave_llm_rejections",
            "What code refused of the model's answers.",
            labels=["reason"],
        )
        for reason in REASONS:
            rejections.add_metric([reason], now.llm.rejections.get(reason, 0))
        yield rejections
        for name, meaning in HISTOGRAMS.items():
            buckets = [
                (str(bound).replace("inf", "+Inf"), count)
                for bound, count in cumulative(counters[name])
            ]
            yield HistogramMetricFamily(
                f"slowwave_{name}_seconds", meaning, buckets, counters[name]["sum"]
            )

    def _gauges(self, now: Status) -> Iterator[Metric]:
        disk = self.monitor.disk.room().state if self.monitor.disk else "ok"
        gauges = {
            "disk_low": ("1 when the embedded server's disk is nearly full.", disk != "ok"),
            "disk_full": ("1 while writes are refused for want of room.", disk == "full"),
            "backlog_turns": ("Turns not yet indexed or not yet distilled.", now.backlog),
            "backlog_age_seconds": ("How long the oldest of them has waited.", now.backlog_age_s),
            "unindexed_turns": ("Turns not yet recallable.", now.unindexed),
            "inbox_entries": ("Inbox entries not yet read.", now.inbox),
            "parked_turns": ("Turns in parked work.", now.parked),
            "redis_memory_ratio": (
                "Redis's memory over its maxmemory.",
                self.monitor.database.memory().share,
            ),
            "llm_paused": ("1 while distillation is paused.", bool(now.llm.paused)),
            "last_sweep_timestamp_seconds": (
                "When the last sweep ran.",
                now.last_sweep.timestamp() if now.last_sweep else 0,
            ),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"slowwave_{name}", meaning, float(value))
