"""Another system can follow what becomes of a tenant's statements."""

import re
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from uuid import uuid4

import pytest

from slowwave import Client, SlowwaveError
from slowwave_worker.errors import Unavailable
from tests.support.stack import running


@pytest.fixture
def client(stack):
    """An admin of a new tenant."""
    key = stack.client.create_key(tenant=uuid4().hex, scopes=["admin"])
    return Client(stack.url, key.secret, retries=0)


def test_every_change_is_listed_in_order_by_ids_alone(client):
    client.publish("ada", "s", {"role": "user", "content": "I live in Leeds."})
    client.flush()
    [leeds] = [m.id for m in client.profile("ada").memories]
    porto = client.remember("ada", "I live in Porto.").id
    client.change(porto, pinned=True)
    client.change(porto, text="I live in Braga.")
    client.forget(porto)
    feed = client.changes()
    listed = [(c.change, c.memory_id, c.superseded_by) for c in feed.changes]
    assert listed[:4] == [
        ("added", leeds, None), ("added", porto, None), ("superseded", leeds, porto),
        ("corrected", porto, None),
    ]  # fmt: skip
    assert set(listed[4:]) == {("forgotten", porto, None), ("restored", leeds, None)}
    assert "live" not in feed.model_dump_json()
    assert client.changes(client.changes(limit=3).next_cursor).changes == feed.changes[3:]


def test_an_erasure_takes_the_place_of_its_users_changes_and_no_reader_misses_it(client):
    cursors = [client.changes().next_cursor]
    for user in ("ada", "ada b", "ada"):
        client.remember(user, f"Keeps {len(cursors)} hives.", space="farm")
        cursors.append(client.changes(cursors[-1]).next_cursor)
    client.erase("ada")
    pages = [client.changes(cursor) for cursor in cursors]
    other, erasure = ("added", "ada b", "farm"), ("erased", "ada", None)
    listed = [[(c.change, c.user_id, c.space) for c in page.changes] for page in pages]
    assert listed == [[other, erasure]] * 2 + [[erasure]] * 2
    assert not any(page.missed for page in pages)


def test_old_changes_leave_a_feed_that_is_never_full_or_idle(stack, client):
    start, user = client.changes().next_cursor, uuid4().hex
    client.erase(user)
    entries = f"slowwave:feed:{client.keys().keys[0].tenant}:entries"
    [(entry, number)] = stack.redis.zpopmin(entries)
    stack.redis.zadd(entries, {re.sub(r" \d+ ", " 0 ", entry, count=1): number})  # as if from 1970
    client.remember("bram", "Keeps bees.")
    page = client.changes(start)
    assert (page.missed, [change.user_id for change in page.changes]) == (True, ["bram"])


def test_a_reader_waits_for_the_next_change(client):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.changes, client.changes().next_cursor, wait_s=60)
        written = client.remember("ada", "Keeps bees.")
        assert [change.memory_id for change in waiting.result().changes] == [written.id]


def test_a_change_is_not_lost_with_its_writer(stack, client):
    batch = [{"id": "1", "text": "Keeps bees."}]
    dying = mock.patch.object(stack.services.changes, "publish", side_effect=Unavailable("redis"))
    with dying, pytest.raises(SlowwaveError):
        client.remember_many("ada", batch)
    assert client.remember_many("ada", batch).duplicates == ["1"]
    assert [change.change for change in client.changes().changes] == ["added"]


def test_the_feed_outlives_a_restart_and_says_when_a_cursor_has_fallen_off(tmp_path):
    with running(tmp_path, SLOWWAVE_CHANGES_KEPT="2") as stack:
        cursors, ids = [stack.client.changes().next_cursor], []
        for animal in ("bees", "goats", "hens", "ducks"):
            ids.append(stack.client.remember("ada", f"Keeps {animal}.").id)
            cursors.append(stack.client.changes(cursors[-1]).next_cursor)
    with running(tmp_path) as stack:
        pages = [stack.client.changes(cursor) for cursor in (*cursors, "1-1")]
    assert [page.missed for page in pages] == [True, True, False, False, False, True]
    assert [[c.memory_id for c in page.changes] for page in pages[1:4]] == [
        ids[2:],
        ids[2:],
        ids[3:],
    ]
