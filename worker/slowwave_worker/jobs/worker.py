"""The Celery worker."""

import socket
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from uuid import uuid4

import structlog
from celery.concurrency.thread import TaskPool

from slowwave_worker.errors import SlowwaveError
from slowwave_worker.jobs.dispatcher import JOB_TASKS, QUEUES, Dispatcher
from slowwave_worker.jobs.threads import Running, in_thread

log = structlog.get_logger()


class Task(NamedTuple):
    """Each task has threads of its own, so that a slow model never keeps indexing waiting."""

    name: str
    run: Callable[[], object]  # true if there may be more to do
    slots: int = 1

    def only_while(self, may_run: Callable[[], bool]) -> Task:
        return self._replace(run=lambda: may_run() and self.run())


class _Threads(TaskPool):  # type: ignore[misc]
    """Celery's thread pool, whose threads would otherwise look for tasks in a global app."""

    def on_start(self) -> None:
        self.executor = ThreadPoolExecutor(self.limit, "task", self.app.set_current)


def _register(dispatcher: Dispatcher, task: Task) -> None:
    slots = threading.BoundedSemaphore(task.slots)

    def run() -> None:
        if not slots.acquire(blocking=False):
            return
        try:
            if task.name in JOB_TASKS:
                dispatcher.received(task.name)
            if more := task.run():
                dispatcher.received(task.name)
        except SlowwaveError as error:
            log.warning("task_postponed", task=task.name, reason=str(error))
            return
        finally:
            slots.release()
        if more:
            dispatcher.notify(task.name)

    dispatcher.app.task(name=f"slowwave.{task.name}", shared=False, lazy=False)(run)


def worker(
    dispatcher: Dispatcher, tasks: Sequence[Task], queues: Sequence[str] = QUEUES
) -> Running:
    """A Celery worker, running for as long as this is entered."""
    for task in tasks:
        _register(dispatcher, task)
    controller = dispatcher.app.WorkController(
        hostname=f"{uuid4().hex[:8]}@{socket.gethostname()}",
        pool_cls=_Threads,
        concurrency=sum(task.slots for task in tasks) + 1,
        queues=list(queues),
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    # Celery is not thread-safe, so it is asked to stop from within its own loop.
    return in_thread(controller.start, lambda: controller.consumer.call_soon(sys.exit))
