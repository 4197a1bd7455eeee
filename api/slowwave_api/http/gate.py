"""What every request passes first: an id, the key check, and the limit on its size."""

import re
from uuid import uuid4

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slowwave import limits
from slowwave_api.http.access import identify
from slowwave_api.http.errors import reply_to
from slowwave_worker.parts import Parts

REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
SAFETY_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"cache-control", b"no-store"),
]


def _refuse_if_too_large(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise HTTPException(413, f"body: larger than {limits.BODY_BYTES:,} bytes")


class Gate:
    def __init__(self, app: ASGIApp, parts: Parts) -> None:
        self._app = app
        self._parts = parts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        given = headers.get("x-request-id", "")
        request_id = scope["request_id"] = given if REQUEST_ID.fullmatch(given) else uuid4().hex
        received, answering = 0, False

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _refuse_if_too_large(received)
            return message

        async def stamped(message: Message) -> None:
            nonlocal answering
            if message["type"] == "http.response.start":
                answering = True
                own = (b"x-request-id", request_id.encode())
                message["headers"] = [*message["headers"], *SAFETY_HEADERS, own]
            await send(message)

        try:
            if scope["path"].startswith("/v1/"):
                authorization = headers.get("authorization", "")
                scope["caller"] = await identify(self._parts, authorization, request_id)
                _refuse_if_too_large(int(headers.get("content-length", 0)))
                # Every body is JSON, whatever `curl -d` calls it.
                scope["headers"] = [(b"content-type", b"application/json"), *scope["headers"]]
            await self._app(scope, counted, stamped)
        except Exception as error:  # noqa: BLE001
            reply = reply_to(error, request_id)
            if not answering:
                await reply(scope, receive, stamped)
        return None
