"""The drill's faults for a Qdrant cluster, and what it looks for in each node's own replicas."""

import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from uuid import uuid4

from slowwave import Client, SlowwaveError
from slowwave_worker.domain.owner import Owner
from slowwave_worker.errors import Misconfigured
from slowwave_worker.storage.connections import qdrant_client
from slowwave_worker.storage.diagnosis import check_qdrant
from slowwave_worker.storage.qdrant.alias import CollectionAlias
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.filters import all_of
from slowwave_worker.storage.qdrant.scoping import belonging_to
from tests.support.processes import eventually, insisting, settings_in
from tests.support.scaled import ADMIN_KEY, Node

USERS_ERASED = 8  # so that some lie on every node
RECALLS_EACH = 3
SWEPT_WITHIN_S = 90
BEFORE, MEANWHILE = "The barge is late.", "The lock is shut."


@contextmanager
def _seen_from(node: Node) -> Iterator[Collection]:
    """The store, for a process that is given only this node. A node reads its own replicas."""
    settings = settings_in({"QDRANT_URL": node.url})
    with qdrant_client(settings) as client:
        alias = CollectionAlias(client, settings.collection)
        yield alias.collection(insisting(alias.read))


def _points_of(users: list[str], collection: Collection) -> int:
    chosen = all_of(belonging_to(Owner("default", user).key for user in users))
    [found] = insisting(lambda: [collection.count(chosen)])
    return found


class Cluster:
    def __init__(self, nodes: list[Node], url: str) -> None:
        self._nodes = nodes
        self.erased_returned = 0
        self.seen = Counter[str]()
        self._client = Client(url, ADMIN_KEY, timeout_s=90, retries=0)

    def faults(self) -> dict[str, Callable[[], object]]:
        return {
            f"{fault.__name__} Qdrant node {number}": partial(fault, node)
            for number, node in enumerate(self._nodes)
            for fault in (self.kill, self.freeze)
        }

    def kill(self, node: Node) -> None:
        """Users are erased while it is down. It must not show them, from its first answer on."""
        users = self._new_users()
        with _seen_from(node) as collection:
            node.stop(signal.SIGKILL)
            self._carry_on_and_erase(users, "dead")
            node.start()
            self.erased_returned += _points_of(users, collection)

    def freeze(self, node: Node) -> None:
        """When it thaws, it carries out the writes that it was sent before the erasure."""
        users = self._new_users()
        with _seen_from(node) as collection:
            node.popen.send_signal(signal.SIGSTOP)
            self._carry_on_and_erase(users, "frozen")
            node.popen.send_signal(signal.SIGCONT)
            self._wait_for_replicas()
            self.seen["points that a thawed node wrote late"] += _points_of(users, collection)
            with suppress(TimeoutError):
                eventually(lambda: not _points_of(users, collection), SWEPT_WITHIN_S)
            self.erased_returned += _points_of(users, collection)

    def points_that_differ(self) -> int:
        self._wait_for_replicas()
        views = []
        for node in self._nodes:
            with _seen_from(node) as collection:
                views.append(
                    {(p.id, p.payload["fence"]) for p in collection.scroll(None, ["fence"])}
                )
        return len(set.union(*views) - set.intersection(*views))

    def _wait_for_replicas(self) -> None:
        """Two replicas outlast the loss of one node at a time."""

        def are_active(node: Node) -> bool:
            with suppress(Misconfigured):
                return bool(check_qdrant(settings_in({"QDRANT_URL": node.url})))
            time.sleep(0.5)
            return False

        insisting(lambda: all(map(are_active, self._nodes)))

    def _publish(self, users: list[str], words: str) -> None:
        for user in users:
            insisting(partial(self._client.publish, user, "s", {"role": "user", "content": words}))

    def _wait_until_stored(self, users: list[str], words: str) -> None:
        def has_said(user: str) -> bool:
            return any(memory.text == words for memory in self._client.memories(user).memories)

        for user in users:
            insisting(partial(has_said, user))

    def _new_users(self) -> list[str]:
        self._wait_for_replicas()
        users = [f"erased-{uuid4().hex}" for _ in range(USERS_ERASED)]
        self._publish(users, BEFORE)
        self._wait_until_stored(users, BEFORE)
        return users

    def _carry_on_and_erase(self, users: list[str], state: str) -> None:
        self._publish(users, MEANWHILE)
        for user in users * RECALLS_EACH:
            self.seen[f"recalls with a node {state}: {self._recall(user)}"] += 1
        self._wait_until_stored(users, MEANWHILE)
        for user in users:
            insisting(partial(self._client.erase, user))

    def _recall(self, user: str) -> str:
        try:
            reply = self._client.recall(user, "Is the barge late?", mode="brainstorming")
        except SlowwaveError:
            return "refused"
        if reply.partial:
            return "partial"
        return "whole" if BEFORE in reply.context else "wrong"
