"""The routes that a chat backend calls on every turn."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Body, Response
from redis import RedisError
from starlette.background import BackgroundTask

from slowwave.replies import Flushed, Published, Recalled
from slowwave.requests import Flush, Publish, Recall
from slowwave_api.http.access import Publisher, Reader
from slowwave_api.http.errors import documented
from slowwave_worker.domain.ids import Owner, digest
from slowwave_worker.ingest import intake
from slowwave_worker.jobs import jobs
from slowwave_worker.parts import Parts
from slowwave_worker.recall.recall import Recollection

router = APIRouter(tags=["chat"])

FLUSH_POLL_S = 0.01
# Recall has threads of its own, so that a hung Qdrant cannot use up those of publishing.
recalling = ThreadPoolExecutor(8, "recall")


@router.post("/turns", status_code=202, response_model=Published, responses=documented(409, 429))
async def publish(caller: Publisher, request: Publish) -> Response:
    """Accept turns. They are durable when this answers, and recallable a moment later."""
    parts = caller.parts
    reply = await asyncio.to_thread(
        intake.publish, parts, caller.tenant, request, caller.request_id
    )
    wake = BackgroundTask(parts.wake, "index") if reply.accepted else None
    return Response(reply.model_dump_json(), 202, media_type="application/json", background=wake)


@router.post("/flush", responses={202: {"model": Flushed, "description": "Not done in time."}})
async def flush(
    caller: Publisher, response: Response, request: Annotated[Flush, Body(default_factory=Flush)]
) -> Flushed:
    """Wait until all that has been published is indexed, and distilled or parked."""
    scope, start = (caller.parts, caller.tenant, request.user_id), time.monotonic()
    waiting = jobs.flush(*scope)
    while not (done := bool(await asyncio.to_thread(next, waiting, True))):
        if (waited := time.monotonic() - start) >= request.timeout_s:
            response.status_code = 202
            break
        await asyncio.sleep(min(max(FLUSH_POLL_S, waited / 50), 0.25))
    return await asyncio.to_thread(jobs.outstanding, *scope, done=done)


@router.post("/recall", response_model=Recalled)
async def recall(caller: Reader, request: Recall) -> Response:
    """The memories that bear on a query. At the mode's deadline, whatever is ready."""
    parts, start = caller.parts, time.perf_counter()
    asked = Recollection(
        Owner(caller.tenant, request.user_id), request, parts.settings, parts.clock()
    )
    gathering = recalling.submit(asked.gather, parts.store, parts.sessions, parts.encoder)
    with suppress(TimeoutError):
        async with asyncio.timeout(asked.budget.deadline_ms / 1000):
            await asyncio.wrap_future(gathering)
    reply = asked.reply()
    parts.meters.observe("recall", time.perf_counter() - start)
    used = asked.used(reply)
    count = (
        BackgroundTask(_count_uses, parts, asked.owner, request.session_id, used) if used else None
    )
    return Response(reply.model_dump_json(), media_type="application/json", background=count)


def _count_uses(parts: Parts, owner: Owner, session_id: str | None, ids: list[str]) -> None:
    asker = digest(session_id, size=6) if session_id else str(parts.clock().date())
    with suppress(RedisError):
        parts.backlog.add_uses(owner.key, ids, asker, parts.seconds())
