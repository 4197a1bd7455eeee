"""The routes that a chat backend calls on every turn."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Body, Response
from starlette.background import BackgroundTask

from slowwave.replies import Flushed, Published, Recalled
from slowwave.requests import Flush, Publish, Recall
from slowwave_api.http import threads
from slowwave_api.http.access import Publisher, Reader
from slowwave_api.http.deadline import RESCUE_S, gather_in_time
from slowwave_api.http.errors import documented
from slowwave_worker.domain.owner import Owner
from slowwave_worker.recall.tool_loops import ToolLoops

router = APIRouter(tags=["chat"])

SHORTEST_POLL_S, LONGEST_POLL_S = 0.01, 0.25
POLLS_PER_WAIT = 50


@router.post("/turns", status_code=202, response_model=Published, responses=documented(409, 429))
async def publish(caller: Publisher, request: Publish) -> Response:
    """Accept turns. They are durable when this answers, and recallable a moment later."""
    services, tenant = caller.services, caller.tenant_for(request.user_id)
    reply = await threads.publishing.run(
        services.publisher.publish, tenant, request, caller.request_id
    )
    notify = BackgroundTask(threads.publishing.run, services.dispatcher.notify, "index")
    after = notify if reply.accepted else None
    return Response(reply.model_dump_json(), 202, media_type="application/json", background=after)


@router.post("/flush", responses={202: {"model": Flushed, "description": "Not done in time."}})
async def flush(
    caller: Publisher, response: Response, request: Annotated[Flush, Body(default_factory=Flush)]
) -> Flushed:
    """Wait until all that has been published is indexed, and distilled or parked."""
    flusher, start = caller.services.flusher, time.monotonic()
    tenant = caller.tenant_for(request.user_id)
    waiting = flusher.flush(tenant, request.user_id)
    while not (done := bool(await asyncio.to_thread(next, waiting, True))):
        if (waited := time.monotonic() - start) >= request.timeout_s:
            response.status_code = 202
            break
        await asyncio.sleep(min(max(SHORTEST_POLL_S, waited / POLLS_PER_WAIT), LONGEST_POLL_S))
    return await asyncio.to_thread(flusher.outstanding, tenant, request.user_id, done=done)


@router.post("/recall", response_model=Recalled)
async def recall(caller: Reader, request: Recall) -> Response:
    """The memories that bear on a query. At the mode's deadline, whatever is ready."""
    recaller, loops, start = caller.services.recaller, caller.services.tool_loops, time.monotonic()
    tenant = caller.tenant_for(request.user_id, *request.include or ())
    if request.in_tool_loop and (body := await _earlier_reply(loops, tenant, request)):
        loops.keep(tenant, request, body, start)
        return Response(body, media_type="application/json")
    asked = recaller.begin(Owner(tenant, request.user_id), request)
    await gather_in_time(asked)
    reply, memories = asked.reply()
    caller.services.metrics.observe("recall", time.monotonic() - start)
    used = asked.used(memories) if caller.services.has_room() else []
    after = BackgroundTask(recaller.count_uses, used, asked.asker)
    body = reply.model_dump_json()
    if request.in_tool_loop is not None:
        loops.keep(tenant, request, body, start)
    return Response(body, media_type="application/json", background=after if used else None)


async def _earlier_reply(loops: ToolLoops, tenant: str, request: Recall) -> str | None:
    try:
        async with asyncio.timeout(RESCUE_S):
            return await threads.rescuing.run(loops.earlier, tenant, request)
    except TimeoutError:
        return None
