"""The calls that a chat waits for have threads of their own, so that no other can use them up."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Pool(ThreadPoolExecutor):
    async def run(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self.submit(partial(call, *args, **kwargs)))


# These need only Redis, so a hung Qdrant cannot hold them up.
checking_keys = Pool(8, "key")
publishing = Pool(16, "publish")

recalling = Pool(8, "recall")
rescuing = Pool(8, "rescue")  # for a recall whose deadline passed before its turn came
