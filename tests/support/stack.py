"""The embedded server in the tests' own process, with a clock that can be moved."""

import json
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from itertools import count
from unittest import mock
from uuid import uuid4

import httpx2

from slowwave import Client
from slowwave_api import server
from slowwave_worker import bootstrap
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.policy import Policy
from slowwave_worker.storage.connections import qdrant_client
from slowwave_worker.storage.qdrant.alias import CollectionAlias
from slowwave_worker.storage.redis.job_queue import Claimed
from tests.support.processes import settings_in
from tests.support.scaled import HAS_SERVER, own_collections

QUICK = {
    "SLOWWAVE_RETRY_S": "0.02",
    "SLOWWAVE_LLM_PAUSE_S": "0.3",
    "SLOWWAVE_SWEEP_INTERVAL_S": "86400",
    "SLOWWAVE_ERASE_WITHIN_S": "86400",
    # So that a busy machine cuts no recall short.
    "SLOWWAVE_MODES": json.dumps({mode: {"deadline_ms": 30_000} for mode in Policy().modes}),
}


class Clock:
    offset = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self.offset

    def advance(self, **span):
        self.offset += timedelta(**span)

    def ago(self, **span):
        return self() - timedelta(**span)


def settings_from(**environment):
    return settings_in(QUICK | environment)


class Stack:
    def __init__(self, running, data, clock):
        self.services, self.url, self.key = running.services, running.url, running.admin_key
        self.redis = self.services.redis.database.client
        self.data, self.clock = data, clock
        self.client = Client(self.url, self.key, timeout_s=60, retries=0)
        self.http = self.http_with(self.key)

    def http_with(self, key):
        return httpx2.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {key}"}, timeout=60
        )

    def user(self, name=None):
        return User(self, name or f"user-{uuid4().hex[:8]}")


@contextmanager
def running(data, **environment):
    clock = Clock()
    with server.embedded(data, settings_from(**environment), clock=clock) as started:
        yield Stack(started, data, clock)


@contextmanager
def shared(data, **environment):
    """A stack for many tests. Its records are kept on the server at QDRANT_URL, if that is set."""
    with ExitStack() as stack, ExitStack() as while_starting:
        if HAS_SERVER:
            settings = settings_in(stack.enter_context(own_collections()))
            client = stack.enter_context(qdrant_client(settings))
            alias = CollectionAlias(client, settings.collection)
            in_place_of_edge = mock.patch.object(bootstrap, "CollectionAlias", return_value=alias)
            while_starting.enter_context(in_place_of_edge)
        started = stack.enter_context(running(data, **environment))
        while_starting.close()
        yield started


class User:
    """One user's memory, in the words that the tests use."""

    def __init__(self, stack, id):
        self.stack, self.client, self.id = stack, stack.client, id
        self.owner = Owner("default", id)
        self._sessions = count(1)

    def publish(self, *said, session=None, space=None, **fields):
        """Plain strings alternate between the user and the assistant."""
        messages = [
            fields
            | (
                turn
                if isinstance(turn, dict)
                else {"role": ("user", "assistant")[n % 2], "content": turn}
            )
            for n, turn in enumerate(said)
        ]
        session = session or f"session-{next(self._sessions)}"
        return self.client.publish(self.id, session, messages, space=space)

    def let_sessions_expire(self):
        state = self.stack.services.redis
        with state.database.transaction() as transaction:
            state.sessions.erase(transaction, self.owner)

    def hear(self, *said, **options):
        published = self.publish(*said, **options)
        self.flush()
        return published

    def remember(self, text, **fields):
        return self.client.remember(self.id, text, **fields)

    def flush(self):
        flushed = self.client.flush(self.id, timeout_s=60)
        assert flushed.done
        return flushed

    def sweep(self, **options):
        return self.client.sweep(self.id, **options)

    def recall(self, query, **options):
        reply = self.client.recall(self.id, query, **{"reinforce": False} | options)
        assert not reply.partial
        return reply

    def recalled(self, query, **options):
        return [memory.text for memory in self.recall(query, **options).memories]

    def profile(self, **options):
        return [memory.text for memory in self.client.profile(self.id, **options).memories]

    def stored(self, *kinds, **filters):
        """Oldest first."""
        return self.client.memories(self.id, kind=kinds, limit=1000, **filters).memories[::-1]

    def only(self, *kinds, **filters):
        [memory] = self.stored(*kinds, **filters)
        return memory

    def distilled(self):
        return [memory for memory in self.stored() if memory.kind != "turn"]

    def everything(self):
        return b"".join(self.client.export(self.id)).decode()


@contextmanager
def held_up(stack, queue):
    """No job of this queue is claimed while this is entered."""
    jobs = getattr(stack.services.redis, f"{queue}_queue").jobs
    with mock.patch.object(jobs, "claim", lambda *_: nullcontext(Claimed([], False))):
        yield
