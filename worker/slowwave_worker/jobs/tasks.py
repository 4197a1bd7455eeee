"""The Celery app. Its messages are wake-ups, so one that is lost or repeated does no harm."""

import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any
from uuid import uuid4

import structlog
from celery import Celery
from celery.beat import Scheduler, Service
from celery.concurrency.thread import TaskPool
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from slowwave_worker.errors import SlowwaveError
from slowwave_worker.jobs import jobs
from slowwave_worker.manage import sweeping
from slowwave_worker.parts import Parts
from slowwave_worker.settings import Settings

log = structlog.get_logger()

QUEUES = ("index", "distil")
KEY_PREFIX = "slowwave:celery:"
TICK_S = 0.5
LONGEST_QUEUE = 50
STOP_TIMEOUT_S = 6

Running = AbstractContextManager[threading.Thread]


class Bell:
    """Sends wake-ups, but not while one is on its way, nor onto a queue that nobody is reading."""

    def __init__(self, redis: Redis, redis_url: str, settings: Settings) -> None:
        self._redis = redis
        self.app = Celery(
            "slowwave", broker=redis_url.replace("unix://", "redis+socket://"), set_as_current=False
        )
        self.app.conf.update(
            task_ignore_result=True,
            task_publish_retry=False,
            task_default_queue="index",
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=0,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            broker_transport_options={
                "global_keyprefix": KEY_PREFIX,
                "socket_timeout": settings.store_timeout_s,
                "socket_connect_timeout": settings.store_timeout_s,
                "visibility_timeout": 60,
                "max_retries": 0,
            },
            beat_schedule={
                "tick": {"task": "slowwave.tick", "schedule": TICK_S},
                "sweep": {"task": "slowwave.sweep", "schedule": settings.sweep_interval_s},
            },
        )

    def ring(self, task: str, quiet_s: float = TICK_S) -> None:
        queue = task if task in QUEUES else "index"
        with suppress(RedisError, OperationalError, OSError):  # beat rings again
            first = self._redis.set(f"slowwave:rung:{task}", 1, nx=True, px=int(quiet_s * 1000))
            if first and self._redis.llen(KEY_PREFIX + queue) < LONGEST_QUEUE:
                self.app.send_task(f"slowwave.{task}", queue=queue)

    def answered(self, task: str) -> None:
        self._redis.delete(f"slowwave:rung:{task}")


class _Threads(TaskPool):  # type: ignore[misc]
    """Celery's thread pool, whose threads would otherwise look for tasks in a global app."""

    def on_start(self) -> None:
        self.executor = ThreadPoolExecutor(self.limit, "task", self.app.set_current)


def _register(bell: Bell, parts: Parts, name: str, at_once: int, run: Callable[[], object]) -> None:
    """Each task has threads of its own, so that a slow model never keeps indexing waiting."""
    seats = threading.BoundedSemaphore(at_once)

    def task() -> None:
        if not seats.acquire(blocking=False):
            return
        try:
            if name in QUEUES:
                bell.answered(name)
            more = run()
            parts.meters.save()
        except (SlowwaveError, RedisError) as error:
            log.warning("task_postponed", task=name, reason=type(error).__name__)
            return
        finally:
            seats.release()
        if more:
            bell.answered(name)
            bell.ring(name)

    bell.app.task(name=f"slowwave.{name}", shared=False, lazy=False)(task)


@contextmanager
def in_thread(
    start: Callable[[], object], stop: Callable[[], object]
) -> Iterator[threading.Thread]:
    thread = threading.Thread(target=start, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        stop()
        # Work that outlasts this, such as a slow model's call, is taken up at the next start.
        thread.join(STOP_TIMEOUT_S)


def worker(bell: Bell, parts: Parts, queues: Sequence[str] = QUEUES) -> Running:
    """A Celery worker, running for as long as this is entered."""
    settings = parts.settings
    distillers = settings.llm_concurrency if parts.distiller.calls_a_model else 1
    tasks: dict[str, tuple[int, Callable[[], object]]] = {
        "index": (settings.index_concurrency, lambda: jobs.work(parts, "index")),
        "distil": (distillers, lambda: jobs.work(parts, "distil")),
        "tick": (2, lambda: jobs.tick(parts)),
        "sweep": (1, lambda: sweeping.scheduled_sweep(parts)),
    }
    for name, (at_once, run) in tasks.items():
        _register(bell, parts, name, at_once, run)

    controller = bell.app.WorkController(
        hostname=f"{uuid4().hex[:8]}@{socket.gethostname()}",
        pool_cls=_Threads,
        concurrency=sum(at_once for at_once, _ in tasks.values()) + 1,
        queues=list(queues),
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    # Celery is not thread-safe, so it is asked to stop from within its own loop.
    return in_thread(controller.start, lambda: controller.consumer.call_soon(sys.exit))


def beat(bell: Bell) -> Running:
    """Celery beat, running for as long as this is entered."""

    class OncePerInterval(Scheduler):  # type: ignore[misc]
        """Any number of beats may run: the first to ring in each interval silences the rest."""

        producer = None

        def apply_entry(self, entry: Any, producer: Any = None) -> None:
            bell.ring(entry.name, 0.9 * entry.schedule.run_every.total_seconds())

    service = Service(bell.app, max_interval=TICK_S, scheduler_cls=OncePerInterval)
    return in_thread(service.start, service.stop)
