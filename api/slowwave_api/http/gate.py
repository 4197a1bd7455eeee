"""What every request passes first: an id, the key check, and the limits on its size."""

import re
from typing import Any
from uuid import uuid4

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slowwave import limits
from slowwave_api.http import mcp
from slowwave_api.http.access import identify
from slowwave_api.http.errors import reply_to
from slowwave_worker.bodies import refuse_too_many_values
from slowwave_worker.bootstrap import Services

REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
# These add little or nothing to the stores, or are the way to make room.
ALLOWED_ON_A_FULL_DISK = re.compile(
    r"(GET|HEAD|DELETE) .*|POST /v1/(recall|flush|erase|forget|preview|keys|sign-in)"
    r"|POST /mcp"  # each call that a tool makes comes through here again
)
SAFETY_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
]


def _refuse_if_too_large(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise HTTPException(413, f"body: larger than {limits.BODY_BYTES:,} bytes")


async def _checked(scope: Scope, receive: Receive) -> Receive:
    """Read the whole body within its limits, and offer it again."""
    body = bytearray()
    message: dict[str, Any] = {"more_body": True}
    while message.get("more_body"):
        message = dict(await receive())
        body += message.get("body", b"")
        _refuse_if_too_large(len(body))
    whole = bytes(body)
    if scope["path"] != "/v1/restore":  # its lines are checked one by one
        refuse_too_many_values(whole)
    unread = [message | {"body": whole}]

    async def replayed() -> Message:
        return unread.pop() if unread else await receive()

    return replayed


class Gate:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        given = headers.get("x-request-id", "")
        request_id = scope["request_id"] = given if REQUEST_ID.fullmatch(given) else uuid4().hex
        answering = False

        async def stamped(message: Message) -> None:
            nonlocal answering
            if message["type"] == "http.response.start":
                answering = True
                own = (b"x-request-id", request_id.encode())
                message["headers"] = [*message["headers"], *SAFETY_HEADERS, own]
                MutableHeaders(scope=message).setdefault("cache-control", "no-store")
            await send(message)

        try:
            if scope["path"].startswith("/v1/") or scope["path"] == mcp.PATH:
                authorization = headers.get("authorization", "")
                scope["caller"] = await identify(self._services, authorization, request_id)
                _refuse_if_too_large(int(headers.get("content-length", 0)))
                # Every body is JSON, whatever `curl -d` calls it.
                scope["headers"] = [(b"content-type", b"application/json"), *scope["headers"]]
                receive = await _checked(scope, receive)
                call, disk = f"{scope['method']} {scope['path']}", self._services.disk
                if disk and not ALLOWED_ON_A_FULL_DISK.fullmatch(call):
                    disk.require_room()
            await self._app(scope, receive, stamped)
        except Exception as error:  # noqa: BLE001
            reply = reply_to(error, request_id)
            if not answering:
                await reply(scope, receive, stamped)
        return None
