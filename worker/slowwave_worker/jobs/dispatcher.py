"""The Celery app. Its messages only wake a worker, so one that is lost or repeated does no harm."""

from contextlib import suppress
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError

from slowwave_worker.errors import Unavailable
from slowwave_worker.storage.redis.broker import Broker

QUEUES = ("index", "distil")
# The tasks that serve jobs, each with its Celery queue. The other tasks go on the first.
JOB_TASKS = {"index": "index", "distil": "distil", "reconcile": "distil"}
QUIET_S = 0.5


class _App(Celery):  # type: ignore[misc]
    """It connects through the broker that it is given, whatever `CELERY_BROKER_URL` says."""

    broker: Broker

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        own = {"transport": self.broker.transport, "transport_options": self.broker.options}
        return super().connection_for_read("slowwave", **options | own)

    connection_for_write = connection = connection_for_read


class Dispatcher:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self.app = _App("slowwave", set_as_current=False)
        self.app.broker = broker
        self.app.conf.update(
            task_ignore_result=True,
            task_publish_retry=False,
            task_default_queue="index",
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=0,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
        )

    def notify(self, task: str, quiet_s: float = QUIET_S) -> None:
        """Wake a worker for this task, unless a message for it was sent within `quiet_s`."""
        queue = JOB_TASKS.get(task, QUEUES[0])
        with suppress(Unavailable, OperationalError, OSError):  # beat notifies again
            if self._broker.may_send(task, queue, quiet_s):
                self.app.send_task(f"slowwave.{task}", queue=queue, ignore_result=True)

    def received(self, task: str) -> None:
        """Let the next message for this task through at once."""
        self._broker.received(task)
