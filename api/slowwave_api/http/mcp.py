"""MCP over streamable HTTP, for a key that is one user's.

It keeps no sessions, so any API process can answer any request. The tools call this application's
own routes with the caller's key, so they can do just what that key can.
"""

import asyncio
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

import httpx2
from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from slowwave import AsyncClient, limits
from slowwave_api.http.access import Caller

if TYPE_CHECKING:
    from mcp.server import MCPServer

    from slowwave_api.mcp_server import Access

PATH = "/mcp"

_access: ContextVar[Access] = ContextVar("access")


@cache
def _server(may_forget: bool) -> MCPServer:
    """Made at the first request: the SDK takes as long to import as the rest of the API."""
    from slowwave_api.mcp_server import create_server

    return create_server(_access.get, may_forget=may_forget)


class McpEndpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller: Caller = scope["caller"]
        if not caller.user_id:
            raise HTTPException(403, "this takes a key for one user: `slowwave keys create --user`")
        server = await asyncio.to_thread(_server, caller.may_forget)
        key = Headers(scope=scope)["authorization"].partition(" ")[2]
        own_routes = httpx2.ASGITransport(scope["app"])
        async with AsyncClient("http://slowwave", key, retries=0, transport=own_routes) as client:
            _access.set((client, caller.user_id))
            await _answer(server, scope, receive, send)


async def _answer(server: MCPServer, scope: Scope, receive: Receive, send: Send) -> None:
    from mcp.server.transport_security import TransportSecuritySettings

    server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=limits.BODY_BYTES,
        # That check is for servers that take no key. A page that rebinds a name has none to send.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    manager = server.session_manager  # a new one, which that call made
    async with manager.run():
        await manager.handle_request(scope, receive, send)
