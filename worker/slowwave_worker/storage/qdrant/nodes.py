"""Which node of a Qdrant cluster a request goes to."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from httpx import URL, Request, Response
from qdrant_client.http.exceptions import ResponseHandlingException

Send = Callable[[Request], Response]

# Too short for a node to die, be left out of a write, and answer again.
TRUSTED_FOR_S = 1
CATCHING_UP_S = 1  # a node hears of a leader a moment before it hears what it has missed
CHECK_TIMEOUT = dict.fromkeys(("connect", "read", "write", "pool"), 2)
NOT_READY = 503  # any other error is the request's to meet, and to report


@dataclass
class Node:
    url: URL
    answered_at: float = -math.inf
    failed_at: float = -math.inf
    leaderless_at: float = -math.inf


class Nodes:
    """Middleware for qdrant-client, which addresses every request to the first of the `urls`.

    A node that comes back answers from its old replicas, erased records too, until it hears that
    they are stale. So one that may have been away is not used until its `/readyz` passes, and it
    follows a leader: `/readyz` also passes when the node can reach no other.
    """

    def __init__(self, urls: Sequence[str], clock: Callable[[], float] = time.monotonic) -> None:
        self._nodes = [Node(URL(url.rstrip("/") + "/")) for url in urls]
        self._clock = clock
        self._is_cluster: bool | None = True if len(urls) > 1 else None

    def __call__(self, request: Request, send: Send) -> Response:
        """Keeps to one node for as long as it answers."""
        if self._is_cluster is False:
            return send(request)
        path = request.url.raw_path.removeprefix(self._nodes[0].url.raw_path).decode()
        for node in sorted(self._nodes, key=lambda node: node.failed_at):
            is_trusted = self._clock() - node.answered_at < TRUSTED_FOR_S
            if is_trusted or self._is_ready(node, request, send):
                try:
                    response = send(_addressed(request, node.url.join(path)))
                except ResponseHandlingException:
                    node.answered_at = -math.inf
                    if self._is_ready(node, request, send):  # it may be waiting for another node
                        raise
                else:
                    node.answered_at = self._clock()
                    return response
            node.failed_at = self._clock()
        raise ResponseHandlingException(ConnectionError("no node is ready"))

    def _is_ready(self, node: Node, request: Request, send: Send) -> bool:
        def get(path: str) -> Response:
            key = {name: value for name, value in request.headers.items() if name == "api-key"}
            options = {"timeout": CHECK_TIMEOUT}
            return send(Request("GET", node.url.join(path), headers=key, extensions=options))

        try:
            if (status := get("cluster")).is_success:
                consensus = status.json()["result"].get("raft_info")
                if self._is_cluster is None:
                    self._is_cluster = consensus is not None
                if consensus and not consensus["leader"]:
                    node.leaderless_at = self._clock()
            if self._clock() - node.leaderless_at < CATCHING_UP_S:
                return False
            return self._is_cluster is False or get("readyz").status_code != NOT_READY
        except ResponseHandlingException:
            return False


def _addressed(request: Request, url: URL) -> Request:
    headers = {name: value for name, value in request.headers.items() if name != "host"}
    return Request(
        request.method, url, headers=headers, content=request.content, extensions=request.extensions
    )
