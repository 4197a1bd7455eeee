"""The calls that a chat waits for have threads of their own, so that no other can use them up."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

MARGIN = 1.25  # a call keeps its turn while it has this many times the usual time left
CALLS_AVERAGED = 8


class Pool(ThreadPoolExecutor):
    async def run[**P, T](self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self.submit(partial(call, *args, **kwargs)))


class Waiting(NamedTuple):
    call: Callable[[], object]
    deadline: float


class DeadlinePool:
    """For calls that are given up at a deadline. They go in order, less any too late to finish.

    In an overload, each would otherwise start just before its deadline, and none would finish.
    """

    def __init__(
        self, threads: int, name: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._pool = ThreadPoolExecutor(threads, name)
        self._waiting: dict[Future[Any], Waiting] = {}
        self._idle = threads
        self._lock = threading.Lock()
        self._clock = clock
        self._usual_s = 0.0  # a moving average of how long a call takes

    async def run[T](self, call: Callable[[], T], deadline: float) -> T:
        outcome = Future[T]()
        with self._lock:
            self._waiting[outcome] = Waiting(call, deadline)
            if self._idle:
                self._idle -= 1
                self._pool.submit(self._serve)
        try:
            return await asyncio.wrap_future(outcome)
        finally:
            with self._lock:
                self._waiting.pop(outcome, None)

    def _next(self) -> Future[Any]:
        """The oldest that is likely to finish in time, or else the newest."""
        done_by = self._clock() + MARGIN * self._usual_s
        in_time = (outcome for outcome, each in self._waiting.items() if each.deadline >= done_by)
        return next(in_time, next(reversed(self._waiting)))

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._idle += 1
                    return
                call, _ = self._waiting.pop(outcome := self._next())
            if outcome.set_running_or_notify_cancel():
                start = self._clock()
                try:
                    outcome.set_result(call())
                except BaseException as error:  # noqa: BLE001
                    outcome.set_exception(error)
                self._usual_s += (self._clock() - start - self._usual_s) / CALLS_AVERAGED


# These need only Redis, so a hung Qdrant cannot hold them up.
checking_keys = Pool(8, "key")
publishing = Pool(16, "publish")

recalling = DeadlinePool(8, "recall")
rescuing = Pool(8, "rescue")  # for a recall whose deadline passed before its turn came
