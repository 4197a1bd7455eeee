"""The calls that a chat waits for have threads of their own, so that no other can use them up."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Pool(ThreadPoolExecutor):
    async def run(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self.submit(partial(call, *args, **kwargs)))


class NewestFirst:
    """For calls that are given up at a deadline, when more come than can be served.

    Taken in order, each would start just before its deadline, and none would finish.
    """

    def __init__(self, threads: int, name: str) -> None:
        self._pool = ThreadPoolExecutor(threads, name)
        self._waiting: dict[Future[Any], Callable[[], object]] = {}
        self._idle = threads
        self._lock = threading.Lock()

    async def run(self, call: Callable[[], T]) -> T:
        outcome = Future[T]()
        with self._lock:
            self._waiting[outcome] = call
            if self._idle:
                self._idle -= 1
                self._pool.submit(self._serve)
        try:
            return await asyncio.wrap_future(outcome)
        finally:
            with self._lock:
                self._waiting.pop(outcome, None)

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._idle += 1
                    return
                outcome, call = self._waiting.popitem()
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(call())
                except BaseException as error:  # noqa: BLE001
                    outcome.set_exception(error)


# These need only Redis, so a hung Qdrant cannot hold them up.
checking_keys = Pool(8, "key")
publishing = Pool(16, "publish")

recalling = NewestFirst(8, "recall")
rescuing = Pool(8, "rescue")  # for a recall whose deadline passed before its turn came
