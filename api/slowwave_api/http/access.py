"""Who is calling, and what they may do."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from slowwave.fields import Scope
from slowwave.replies import SignIn
from slowwave_worker.parts import Parts
from slowwave_worker.storage.redis.keyring import StoredKey, hash_of, new_secret

SIGN_IN_LIFETIME = timedelta(hours=12)


@dataclass(frozen=True)
class Caller:
    parts: Parts
    request_id: str
    tenant: str
    scopes: Collection[Scope]
    is_operator: bool = False  # holds the server's own admin key

    @property
    def reach(self) -> str | None:
        """The tenant whose keys and exports the caller may handle; None for all of them."""
        return None if self.is_operator else self.tenant


async def identify(parts: Parts, authorization: str, request_id: str) -> Caller:
    scheme, _, secret = authorization.partition(" ")
    secret, admin_key = secret.strip(), parts.settings.admin_key
    if scheme.lower() == "bearer" and secret:
        if admin_key and hmac.compare_digest(
            secret.encode(), admin_key.get_secret_value().encode()
        ):
            return Caller(parts, request_id, "default", ["admin"], is_operator=True)
        if key := await asyncio.to_thread(parts.keyring.find, secret):
            return Caller(parts, request_id, key.tenant, key.scopes)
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


def sign_in(parts: Parts) -> SignIn:
    """A console link with a key of its own, so that a link left in a log soon stops working."""
    secret, now = new_secret(), parts.clock()
    key = StoredKey(hash_of(secret), "default", ["admin"], "console", now)
    parts.keyring.lend(key, SIGN_IN_LIFETIME)
    return SignIn(path=f"/console/#key={secret}", expires_at=now + SIGN_IN_LIFETIME)
