"""The latest replies to calls that may be asked again, and must then be answered the same."""

import threading
import time
from collections import OrderedDict

MOST_REPLIES = 256
LIFETIME_S = 600


class RecentReplies:
    def __init__(self) -> None:
        self._by_request: OrderedDict[bytes, tuple[float, bytes]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, request: bytes) -> bytes | None:
        with self._lock:
            expires, reply = self._by_request.get(request, (0, None))
        return reply if time.monotonic() < expires else None

    def put(self, request: bytes, reply: bytes) -> None:
        with self._lock:
            self._by_request[request] = time.monotonic() + LIFETIME_S, reply
            self._by_request.move_to_end(request)
            if len(self._by_request) > MOST_REPLIES:
                self._by_request.popitem(last=False)
