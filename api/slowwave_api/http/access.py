"""Who is calling, and what they may do."""

import hmac
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from slowwave.fields import Scope
from slowwave_api.http import threads
from slowwave_worker.bootstrap import Services


@dataclass(frozen=True)
class Caller:
    services: Services
    request_id: str
    tenant: str
    scopes: Collection[Scope]
    is_operator: bool = False  # holds the server's own admin key
    is_temporary: bool = False  # holds the key of a sign-in link

    @property
    def reach(self) -> str | None:
        """The tenant whose keys and exports the caller may handle; None for all of them."""
        return None if self.is_operator else self.tenant


async def identify(services: Services, authorization: str, request_id: str) -> Caller:
    scheme, _, secret = authorization.partition(" ")
    secret, admin_key = secret.strip(), services.settings.admin_key
    if scheme.lower() == "bearer" and secret:
        if admin_key and hmac.compare_digest(
            secret.encode(), admin_key.get_secret_value().encode()
        ):
            return Caller(services, request_id, "default", ["admin"], is_operator=True)
        if key := await threads.checking_keys.run(services.keys.find, secret):
            return Caller(services, request_id, key.tenant, key.scopes, is_temporary=key.temporary)
    message = "send a valid key as `Authorization: Bearer KEY`"
    raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _needs(scope: Scope) -> Callable[[Request], Awaitable[Caller]]:
    async def caller_with_scope(request: Request) -> Caller:
        caller: Caller = request.scope["caller"]
        if scope not in caller.scopes and "admin" not in caller.scopes:
            raise HTTPException(403, f"this key lacks the {scope} scope")
        return caller

    return caller_with_scope


Publisher = Annotated[Caller, Depends(_needs("publish"))]
Reader = Annotated[Caller, Depends(_needs("recall"))]
Admin = Annotated[Caller, Depends(_needs("admin"))]
