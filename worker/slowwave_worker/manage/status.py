"""How the service is doing: for an admin, and for Prometheus."""

from collections.abc import Iterator
from datetime import datetime
from importlib.metadata import version

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from slowwave.replies import ModelUse, Status
from slowwave.requests import INBOX_STREAM
from slowwave_worker.distil.consolidation import LAST_ERROR, PAUSE_SHOWN
from slowwave_worker.manage.sweeping import LAST_SWEEP
from slowwave_worker.parts import Parts
from slowwave_worker.storage.redis.meters import cumulative

COUNTERS = {
    "turns_accepted": "Turns accepted.",
    "llm_calls": "Calls to the model.",
    "llm_failures": "Calls to the model that failed.",
    "llm_prompt_tokens": "Prompt tokens, as the provider counts them.",
    "llm_completion_tokens": "Completion tokens, as the provider counts them.",
}
HISTOGRAMS = {"index_lag": "From published to recallable.", "recall": "Time to answer a recall."}


def status(parts: Parts, tenant: str | None) -> Status:
    """One tenant's view, or with None everyone's."""
    load, counters = parts.backlog.load(parts.backlog.owners(tenant)), parts.meters.read()
    last_sweep = parts.meters.notice(LAST_SWEEP)

    def total(name: str) -> int:
        return int(counters[name][tenant] if tenant else sum(counters[name].values()))

    return Status(
        version=version("slowwave"),
        tenant=tenant or "*",
        distiller=parts.distiller.name,
        embedder=parts.encoder.embedder.name,
        backlog=load.unindexed + load.undistilled,
        backlog_age_s=round(max(0, parts.seconds() - load.oldest), 3) if load.oldest else 0,
        unindexed=load.unindexed,
        inbox=parts.redis.xlen(INBOX_STREAM),
        parked=parts.parking.turns(tenant),
        last_sweep=datetime.fromisoformat(last_sweep) if last_sweep else None,
        llm=ModelUse(
            calls=total("llm_calls"),
            failures=total("llm_failures"),
            prompt_tokens=total("llm_prompt_tokens"),
            completion_tokens=total("llm_completion_tokens"),
            paused=parts.meters.notice(PAUSE_SHOWN),
            last_error=parts.meters.notice(LAST_ERROR.format(tenant=tenant)),
        ),
    )


class Metrics:
    """A Prometheus collector. It reads Redis, so every process reports the totals of all."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def collect(self) -> Iterator[Metric]:
        now, counters = status(self._parts, None), self._parts.meters.read()
        gauges = {
            "backlog_turns": ("Turns not yet indexed or not yet distilled.", now.backlog),
            "backlog_age_seconds": ("How long the oldest of them has waited.", now.backlog_age_s),
            "unindexed_turns": ("Turns not yet recallable.", now.unindexed),
            "inbox_entries": ("Inbox entries not yet read.", now.inbox),
            "parked_turns": ("Turns in parked work.", now.parked),
            "llm_paused": ("1 while distillation is paused.", bool(now.llm.paused)),
            "last_sweep_timestamp_seconds": (
                "When the last sweep ran.",
                now.last_sweep.timestamp() if now.last_sweep else 0,
            ),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"slowwave_{name}", meaning, float(value))
        for name, meaning in COUNTERS.items():
            yield CounterMetricFamily(f"slowwave_{name}", meaning, sum(counters[name].values()))
        changes = CounterMetricFamily(
            "slowwave_sweep_changes", "Changes by the sweep.", labels=["change"]
        )
        for change, count in counters["sweep_changes"].items():
            changes.add_metric([change], count)
        yield changes
        for name, meaning in HISTOGRAMS.items():
            buckets = [
                (str(bound).replace("inf", "+Inf"), count)
                for bound, count in cumulative(counters[name])
            ]
            yield HistogramMetricFamily(
                f"slowwave_{name}_seconds", meaning, buckets, counters[name]["sum"]
            )
