"""Gives each step of a tool loop the memory that its first step got, so that prompt caches hold.

Replies are kept in this process. In Redis, every recall would cost a write to disk, whether a tool
loop follows or not. A step that reaches another process is recalled afresh, which is never wrong.
"""

import threading
import time
from collections import OrderedDict
from typing import NamedTuple

from slowwave.requests import Recall
from slowwave_worker.domain.ids import digest
from slowwave_worker.domain.owner import Owner
from slowwave_worker.storage.redis.flags import RETRACTION_MEMORY_S, Flags

MOST_CHARS = 32_000_000
LIFETIME_S = RETRACTION_MEMORY_S


class Kept(NamedTuple):
    true_at: float  # on the monotonic clock: nothing in it had been forgotten by then
    reply: str  # as JSON

    def has_expired(self, now: float) -> bool:
        return now - self.true_at > LIFETIME_S


class ToolLoops:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._by_request: OrderedDict[str, Kept] = OrderedDict()
        self._chars = 0
        self._lock = threading.Lock()

    def keep(self, tenant: str, request: Recall, reply_json: str, began: float) -> None:
        """`began` is the monotonic time before any of the reply was read."""
        key = _key(tenant, request)
        with self._lock:
            if replaced := self._by_request.pop(key, None):
                self._chars -= len(replaced.reply)
            self._by_request[key] = Kept(began, reply_json)
            self._chars += len(reply_json)
            while len(self._by_request) > 1 and self._has_too_much(began):
                _, oldest = self._by_request.popitem(last=False)
                self._chars -= len(oldest.reply)

    def _has_too_much(self, now: float) -> bool:
        return self._chars > MOST_CHARS or next(iter(self._by_request.values())).has_expired(now)

    def earlier(self, tenant: str, request: Recall) -> str | None:
        """The reply that was kept, unless one of its users has since had words taken away."""
        with self._lock:
            kept = self._by_request.get(_key(tenant, request))
        if kept is None:
            return None
        owners = [Owner(tenant, user_id) for user_id in (request.user_id, *(request.include or ()))]
        quiet_s = self._flags.seconds_since_retraction(owner.key for owner in owners)
        return kept.reply if time.monotonic() - kept.true_at < quiet_s else None


def _key(tenant: str, request: Recall) -> str:
    return digest(tenant, request.model_dump_json(exclude={"in_tool_loop"}))
