"""Whose a record is."""

from functools import lru_cache
from typing import NamedTuple

from slowwave_worker.domain.ids import digest


class Owner(NamedTuple):
    tenant: str
    user_id: str

    @property
    def key(self) -> str:
        """How keys, filters and logs name the owner: safe to print, whatever the id holds."""
        return _owner_key(self)


@lru_cache(maxsize=1024)
def _owner_key(owner: Owner) -> str:
    return f"{owner.tenant}:{digest(*owner)}"


def tenant_of(owner_key: str) -> str:
    return owner_key.partition(":")[0]


def scope_of(tenant: str, user_id: str | None) -> str:
    """The owner's key or, without a user, the tenant. Waiting work is counted under both."""
    return Owner(tenant, user_id).key if user_id else tenant
