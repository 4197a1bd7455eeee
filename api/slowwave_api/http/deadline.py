"""Holds a recall to its deadline."""

import asyncio
import time

from slowwave_api.http import threads
from slowwave_worker.errors import Unavailable
from slowwave_worker.recall.recall import Recollection

RESCUE_S = 1


async def gather_in_time(asked: Recollection) -> None:
    """A late reply may lack memories. It never lacks `standing`: an allergy is in that."""
    arrived = time.monotonic()

    def deadline() -> float:
        """It can move, as the mode is known only once the query has been read."""
        return arrived + asked.budget.deadline_ms / 1000

    gathering = asyncio.create_task(threads.recalling.run(asked.gather, deadline()))
    while (left_s := deadline() - time.monotonic()) > 0:
        if (await asyncio.wait([gathering], timeout=left_s))[0]:
            break
    if not gathering.cancel():
        gathering.result()
    if asked.essentials is None:
        try:
            async with asyncio.timeout(RESCUE_S):
                await threads.rescuing.run(asked.read_essentials)
        except TimeoutError:
            raise Unavailable("qdrant", "did not give the user's constraints in time") from None
