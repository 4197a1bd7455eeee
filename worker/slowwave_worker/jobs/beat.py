"""Celery beat. It looks before it sends, so an idle service writes next to nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from celery.beat import Scheduler, Service

from slowwave_worker.errors import Unavailable
from slowwave_worker.jobs.dispatcher import Dispatcher
from slowwave_worker.jobs.threads import Running, in_thread

TICK_S = 0.5
QUIET_SHARE = 0.9


class Periodic(NamedTuple):
    task: str
    every_s: float
    is_needed: Callable[[], object] = lambda: True


def beat(dispatcher: Dispatcher, schedule: Sequence[Periodic]) -> Running:
    """Beat, running for as long as this is entered."""
    by_task = {periodic.task: periodic for periodic in schedule}

    class OncePerInterval(Scheduler):  # type: ignore[misc]
        """Any number of beats may run: the first to notify in each interval silences the rest."""

        producer = None

        def apply_entry(self, entry: Any, producer: Any = None) -> None:
            with suppress(Unavailable):
                if (periodic := by_task.get(entry.name)) and periodic.is_needed():
                    dispatcher.notify(periodic.task, QUIET_SHARE * periodic.every_s)

    dispatcher.app.conf.beat_schedule = {
        task: {"task": f"slowwave.{task}", "schedule": periodic.every_s}
        for task, periodic in by_task.items()
    }
    service = Service(dispatcher.app, max_interval=TICK_S, scheduler_cls=OncePerInterval)
    return in_thread(service.start, service.stop)
