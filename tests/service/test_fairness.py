"""One user's work, or one part's trouble, holds up nobody else."""

import asyncio
import base64
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from slowwave import Inbox, SlowwaveError
from slowwave_api.http.threads import DeadlinePool
from slowwave_worker.domain import lifecycle
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.store import Store
from tests.support.processes import eventually
from tests.support.stack import held_up, running


@pytest.fixture
def hang(monkeypatch):
    """Makes a method wait until the test is over, or until the returned event is set."""
    over, waiting = threading.Event(), []

    def hang(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, **k: (waiting.append(1), over.wait(60), real(*a, **k))[-1]
        )
        return over

    hang.waiting = waiting
    yield hang
    over.set()


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    modes = json.dumps({"execution": {"deadline_ms": 300}})
    with running(tmp_path_factory.mktemp("hasty"), SLOWWAVE_MODES=modes) as stack:
        yield stack


def test_a_late_recall_has_the_constraints_even_behind_slow_ones(hasty, hang):
    memory = hasty.user()
    memory.hear("I'm allergic to sesame.", session="s")
    hang(hasty.services.encoder, "query")
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(lambda _: hasty.client.recall(memory.id, "A slow one about boats"), range(16))
        )
    reply = hasty.client.recall(memory.id, "Book me a table", session_id="s")
    assert (reply.partial, reply.memories, len(reply.working)) == (True, [], 1)
    assert "sesame" in reply.constraints[0].text


@pytest.mark.parametrize(
    ("deadlines", "order"),
    [
        ((1000, 1001, 1002, 1003), "acd"),
        ((101, 102, 1002, 1003), "cda"),
        ((101, 102, 103, 104), "dca"),
    ],
)
def test_calls_go_in_order_less_those_too_late_and_one_given_up_never_runs(deadlines, order):
    now, busy, freed, ran = [0], threading.Event(), threading.Event(), []
    pool = DeadlinePool(1, "test", lambda: now[0])

    def slow():
        busy.set()
        freed.wait(60)
        now[0] = 100

    async def overload():
        first = asyncio.create_task(pool.run(slow, 1000))
        await asyncio.to_thread(busy.wait)
        a, b, c, d = (
            asyncio.create_task(pool.run(partial(ran.append, name), deadline))
            for name, deadline in zip("abcd", deadlines, strict=True)
        )
        await asyncio.sleep(0)
        b.cancel()
        await asyncio.wait([b])
        freed.set()
        await asyncio.gather(first, a, c, d)
        with pytest.raises(ZeroDivisionError):
            await pool.run(lambda: 1 / 0, 1000)

    asyncio.run(overload())
    assert "".join(ran) == order


def test_a_recall_that_cannot_read_the_constraints_is_a_503(hasty, hang):
    hang(Repository, "survey")
    with pytest.raises(SlowwaveError, match="constraints") as failure:
        hasty.client.recall("anyone", "Book me a table")
    assert failure.value.status == 503


def test_publishing_does_not_wait_for_flushes_on_a_hung_store(memory, hang):
    key = memory.client.create_key().secret
    body = {
        "user_id": memory.id,
        "session_id": "s",
        "messages": [{"role": "user", "content": "Hi"}],
    }
    with ThreadPoolExecutor(40) as pool, held_up(memory.stack, "index"):
        memory.publish("The heron is back.")
        over = hang(Store, "ping")
        flushes = [pool.submit(memory.client.flush, memory.id, timeout_s=0) for _ in range(40)]
        eventually(lambda: len(hang.waiting) >= 5)
        assert memory.stack.http_with(key).post("/v1/turns", json=body).status_code == 202
        assert not any(flush.done() for flush in flushes)
        over.set()


def test_a_short_turn_does_not_wait_for_others_long_ones(memory, monkeypatch):
    embedder, order = memory.stack.services.encoder.embedder, []
    [cheap] = embedder.embed(["Anything."])
    monkeypatch.setattr(
        embedder, "embed", lambda texts: order.extend(texts) or [cheap] * len(texts)
    )
    pasters = [memory.stack.user() for _ in range(2)]
    with held_up(memory.stack, "index"):
        for seed, paster in enumerate(pasters):
            paster.publish(base64.b64encode(random.Random(seed).randbytes(180_000)).decode())
        memory.publish("The heron is back.")
    assert memory.client.flush(timeout_s=60).done
    assert order.index("The heron is back.") < 150
    assert len(order) == len(set(order)) == 801
    for paster in pasters:
        assert (len(paster.only("turn").text), paster.client.erase(paster.id).turns) == (240_000, 1)


def test_one_users_import_through_the_inbox_delays_nobody(memory, monkeypatch):
    stack, rounds, importer = memory.stack, [], memory.stack.user()
    reader = type(stack.services.inbox)
    accept = reader.accept
    monkeypatch.setattr(reader, "accept", lambda *a: rounds.append(a[-1]) or accept(*a))
    with stack.services.redis.leases.wait_for("inbox"):
        for n in range(1000):
            Inbox(stack.redis).publish(
                importer.id, f"s{n // 50}", {"role": "user", "content": "ok", "id": str(n)}
            )
        last = Inbox(stack.redis).publish(memory.id, "s", {"role": "user", "content": "Hello."})
    eventually(lambda: not stack.client.status().inbox)
    assert last in [entry.id for entry in rounds[0]]
    assert len(rounds) <= 6
    importer.flush()
    assert stack.client.erase(importer.id).turns == 1000


def test_erasing_a_session_while_a_history_is_trimmed_touches_no_other(memory, hang):
    chat = [f"Message number {n}." for n in range(6)]
    memory.hear(*chat[:4], session="resent")
    memory.let_sessions_expire()
    with held_up(memory.stack, "index"):
        memory.publish(*chat, session="resent")
        memory.publish("Doomed.", session="doomed")
        memory.publish("The heron is back.", session="other")
        over = hang(Repository, "turns_like")
    eventually(lambda: hang.waiting)
    memory.client.erase(memory.id, "doomed")
    over.set()
    memory.flush()
    assert [turn.text for turn in memory.stored("turn")] == [*chat, "The heron is back."]


def test_a_page_of_users_costs_a_page(tmp_path, monkeypatch):
    with running(tmp_path) as stack:
        names = [f"auth0|{n:024}" for n in range(60)]
        for name in names:
            stack.user(name).publish("ok")
        stack.client.flush()
        read, retrieve = [], Collection.retrieve
        monkeypatch.setattr(
            Collection,
            "retrieve",
            lambda c, ids, *a, **k: read.extend(ids) or retrieve(c, ids, *a, **k),
        )
        monkeypatch.delattr(Collection, "scroll")
        second = stack.client.users(limit=10, cursor=stack.client.users(limit=10).next_cursor)
        assert ([user.user_id for user in second.users], len(read)) == (names[10:20], 22)


def test_erasure_status_and_metrics_read_nobody_elses_keys(memory):
    memory.hear("The heron is back.")
    memory.stack.redis.config_resetstat()
    memory.client.erase(memory.id)
    memory.client.status()
    memory.stack.http.get("/metrics")
    used = {name.removeprefix("cmdstat_") for name in memory.stack.redis.info("commandstats")}
    assert not used & {"scan", "keys", "hscan", "hkeys", "zunion"}


def test_a_record_that_breaks_the_sweep_keeps_no_other_user_from_it(memory, clock, monkeypatch):
    users, advance = [memory, memory.stack.user(), memory.stack.user()], lifecycle.advance
    for user in users:
        user.hear("Poison." if user is users[1] else "The heron is back.")
    monkeypatch.setattr(
        lifecycle, "advance", lambda r, *a: 1 / 0 if r.text == "Poison." else advance(r, *a)
    )
    clock.advance(days=2)
    assert memory.client.sweep().failed == 1
    assert [user.only().tier for user in users] == ["episodic", "working", "episodic"]
    memory.client.erase(users[1].id)


def test_after_a_change_of_settings_a_dry_run_is_right_and_writes_nothing(tmp_path, monkeypatch):
    with running(tmp_path) as stack:
        stack.user("u").hear("The heron is back.", at=stack.clock.ago(hours=2))
    with running(tmp_path, SLOWWAVE_WORKING_HOURS="1") as stack:
        monkeypatch.delattr(Repository, "apply")
        swept = stack.client.sweep(dry_run=True)
        assert (swept.to_episodic, swept.failed) == (1, 0)
