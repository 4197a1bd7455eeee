"""What the first release stored opens whole: a folder, a scaled store, an export."""

import io
import json
import subprocess
import sys
from itertools import count
from types import SimpleNamespace

import pytest
from redis import Redis

from slowwave import Client, Inbox
from slowwave.requests import INBOX_STREAM
from slowwave_api.backup import restore_from
from slowwave_worker.storage.redis.private import free_port
from tests.support import release
from tests.support.model import Raw, ScriptedModel, answer, item, turns_in
from tests.support.processes import SLOWWAVE, Process, Served, clean_environment, eventually
from tests.support.scaled import ADMIN_KEY, ROOT, stores
from tests.support.stack import running

NO_SWEEP = {"SLOWWAVE_SWEEP_INTERVAL_S": "86400"}
USERS = ("ada", "auth0|bram")
# The release redacted the link and missed the password. Today it is the other way round.
CHAT = [
    {"role": ("user", "assistant")[n % 2], "content": text}
    for n, text in enumerate(
        [
            "I'm allergic to cashews. I live in Leeds.",
            "Noted.",
            "Open http://localhost:3000?email=ada@example.com for the quince order.",
            "Done.",
            "pw: Tiger(2024)! and I love planes.",
            "Noted.",
        ]
    )
]
FILE = [{"role": "user", "content": text} for text in ("I keep bees.", "The medlar is ripe.")]


def said(text, **fields):
    return {"role": "user", "content": text, **fields}


def observe(client):
    """All that a caller can see of what is stored."""
    seen = {"users": client.users().users, "keys": client.keys().keys}
    for user in USERS:
        details = [client.memory(m.id) for m in client.memories(user, limit=1000).memories]
        seen[user] = [_timeless(detail.model_dump()) for detail in details]
        seen[user, "then"] = [m.id for m in client.profile(user, as_of="2025-02-01").memories]
        for query in ("Where do I live?", "spare key", "parrot 糯米团"):
            reply = client.recall(
                user, query, now="2030-01-01", mode="brainstorming", session_id="chat"
            )
            seen[user, query] = [
                [m.text for m in found]
                for found in (reply.memories[:1], reply.constraints, reply.working)
            ]
    return seen


def _timeless(value):
    """Less what changes by the second, and what the first release did not show."""
    if isinstance(value, dict):
        unseen = {"strength", "decay", "quote"}
        if value.get("kind") != "turn":
            unseen.add("metadata")
        return {k: _timeless(v) for k, v in value.items() if k not in unseen}
    return [*map(_timeless, value)] if isinstance(value, list) else value


def import_file(command, environment, path):
    arguments = ["import", str(path), "--user", "ada"]
    subprocess.run(
        [*command, *arguments],
        env=clean_environment(**environment),
        check=True,
        capture_output=True,
    )


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return release.unpack(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def written(tmp_path_factory, old):
    """A folder and an export of the release's, and what it showed of them."""
    folder = tmp_path_factory.mktemp("written")
    (file := folder / "chats.jsonl").write_text("\n".join(map(json.dumps, FILE)))
    served = Served(folder / "data", old | NO_SWEEP)
    served.command[:1] = release.COMMAND
    with served, Client(served.url, served.key, timeout_s=60) as client:
        client.publish(
            "ada", "chat", [message | {"at": "2025-01-01T10:00+01:00"} for message in CHAT]
        )
        client.publish(
            "ada", "move", said("I moved to Porto.", id="m", at="2025-06-01", metadata={"a": [1]})
        )
        client.publish(
            "ada", "long", said("Nothing much happened. " * 60 + "The spare key is under the pot.")
        )
        client.publish(
            USERS[1], "s", [said("我的鹦鹉叫糯米团。", name="Bram", undated=True), said("ok")]
        )
        import_file(release.COMMAND, old | {"SLOWWAVE_DATA": str(served.data)}, file)
        client.flush()
        by_text = {(m.kind, m.text): m.id for m in client.memories("ada").memories}
        for (kind, text), id in by_text.items():
            if kind == "constraint" or (kind == "turn" and ("quince" in text or "medlar" in text)):
                client.forget(id)
        client.change(by_text["fact", "I keep bees."], text="I keep goats.", pinned=True)
        note = client.remember("ada", "The gate sticks.", kind="note")
        client.remember("ada", "Mended the gate.", kind="episode", cites=[note.id])
        client.change(note.id, status="dormant")
        keys = client.create_key(tenant="acme"), client.create_key()
        client.revoke_key(keys[1].id)
        client.sweep()
        seen, export = observe(client), b"".join(client.export())
    assert (served.data / "format").read_text() == "1\n"
    return SimpleNamespace(data=served.data, file=file, seen=seen, export=export, keys=keys)


def copy_of(written, tmp_path):
    subprocess.run(
        ["cp", "-a", written.data, tmp_path / "data"], check=True
    )  # it keeps files sparse
    return tmp_path / "data"


def assert_whole(stack, written):
    assert observe(stack.client) == written.seen
    kept, revoked = (stack.http_with(key.secret).post("/v1/flush") for key in written.keys)
    assert (kept.status_code, revoked.status_code) == (200, 401)


def assert_statements_have_their_turns_metadata(stack):
    found = stack.user("ada").recalled("Porto", where={"a": 1}, kinds=["fact"])
    assert found == ["I moved to Porto."]


def assert_sending_again_changes_nothing(stack, written):
    ada = stack.user("ada")
    before = ada.everything()
    for _ in ("while Redis has the sessions", "and after"):
        ada.hear(*CHAT, session="chat")
        ada.hear(said("I moved to Porto.", id="m"), session="move")
        import_file([SLOWWAVE], {"SLOWWAVE_DATA": str(stack.data)}, written.file)
        assert (ada.flush().parked, ada.everything()) == (0, before)
        ada.let_sessions_expire()
    assert not any(word in before for word in ("cashew", "quince", "medlar"))


def test_a_folder_opens_whole_and_goes_on_as_it_was(written, tmp_path):
    with running(copy_of(written, tmp_path)) as stack:
        assert_whole(stack, written)
        assert_statements_have_their_turns_metadata(stack)
        assert_sending_again_changes_nothing(stack, written)
        ada = stack.user("ada")
        standing = ada.recall("hi").standing
        assert [word in standing for word in ("Porto", "goats", "Leeds")] == [True, True, False]
        ada.hear("I hate planes. I moved to Quito.")
        assert sorted(ada.profile()) == ["I hate planes.", "I keep goats.", "I moved to Quito."]


def test_an_export_opens_whole(written, tmp_path, monkeypatch):
    monkeypatch.setattr("slowwave_api.backup.BATCH_CHARS", 1500)
    with running(tmp_path) as stack:
        assert restore_from(stack.client, io.BytesIO(written.export), lambda _: None).skipped == 0
        seen = observe(stack.client)
        # An export has no buffers, so recalls in a session differ.
        for part in (*USERS, "keys", *((user, "then") for user in USERS)):
            assert seen[part] == written.seen[part]
        assert_statements_have_their_turns_metadata(stack)
        assert_sending_again_changes_nothing(stack, written)


def test_a_migration_survives_being_killed_again_and_again(written, tmp_path):
    data = copy_of(written, tmp_path)
    command = [sys.executable, "-m", "tests.support.killed_migration", str(data)]
    report = subprocess.run(
        command, env=clean_environment(), cwd=ROOT, capture_output=True, text=True, timeout=300
    )
    assert report.returncode == 0, report.stderr[-2000:]
    assert int(report.stdout.split()[-1]) > 10, "that many kills"
    assert '"event": "migrating"' in report.stderr
    with running(data) as stack:
        assert_whole(stack, written)
    assert len(list((data / "qdrant").glob("slowwave-*"))) == 1


def test_a_scaled_store_keeps_its_queued_and_parked_work(old, tmp_path):
    def distil(request):
        turns = turns_in(request)
        return answer(*(item(text, "says", text, turns=[n]) for n, _, text in turns))

    port, numbers = free_port(), count()
    with stores(tmp_path) as store, ScriptedModel() as model:
        shared = (
            store.environment
            | model.environment
            | NO_SWEEP
            | {"PORT": str(port), "SLOWWAVE_LEASE_S": "2"}
        )
        client, redis = (
            Client(f"http://127.0.0.1:{port}", ADMIN_KEY),
            Redis.from_url(store.redis.url),
        )

        def role(command, name, environment):
            return Process(
                [*command, name], shared | environment, tmp_path / f"{next(numbers)}.log"
            )

        with role(release.COMMAND, "web", old) as web:
            web.wait_for(f"{client.url}/readyz")
            with role(release.COMMAND, "worker", old):
                model.script = lambda _: Raw(400)
                client.publish("ada", "parked", said("Parked segment."))
                redis.xadd(INBOX_STREAM, {"json": '{"user_id": "ada", "broken'})
                assert client.flush(timeout_s=90).parked == 2
                client.publish("ada", "waiting", said("Waiting turn."))
                eventually(lambda: not client.status().unindexed)
            client.publish("ada", "queued", [said("Queued turn.", id="q"), said("Queued too.")])
            Inbox(redis).publish("ada", "inbox", said("Unread entry."))
            parked = client.parked().parked

        model.script = distil
        with (
            role([SLOWWAVE], "web", {}) as web,
            role([SLOWWAVE], "worker", {}),
            role([SLOWWAVE], "beat", {}),
        ):
            web.wait_for(f"{client.url}/readyz")
            assert client.parked().parked == parked
            assert client.publish("ada", "queued", said("Queued turn.", id="q")).duplicates == ["q"]
            client.replay()
            assert client.flush(timeout_s=90).parked == 1
            texts = [
                "Parked segment.",
                "Queued too.",
                "Queued turn.",
                "Unread entry.",
                "Waiting turn.",
            ]
            for kind in ("turn", "fact"):
                assert sorted(m.text for m in client.memories("ada", kind=[kind]).memories) == texts
            assert client.status().backlog == 0

        refused = role(release.COMMAND, "worker", old).start()
        assert (refused.popen.wait(60), "format 2" in refused.log.read_text()) == (2, True)
