"""What is erased leaves the files, while the server goes on answering."""

from urllib.parse import urlsplit

import pytest
from redis import Redis

from slowwave import Client, Inbox
from slowwave_worker.storage.compaction import SLOWDOWN_UNDER_LOAD, gathering_s
from slowwave_worker.storage.files import bytes_used
from tests.support.files import files_holding, times_written
from tests.support.processes import Served, eventually
from tests.support.stack import running

SECRET = "sk-proj-Zq7xW2mK9vB4nR6tY8uL3pC5dF1gH0jA"


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def test_a_running_server_keeps_no_erased_word_and_no_stray_key(tmp_path):
    with Served(tmp_path / "data", {"SLOWWAVE_ERASE_WITHIN_S": "3"}) as served:
        client, inbox = Client(served.url, served.key), Inbox(Redis.from_url(served.redis_url))
        backend_key = client.create_key().secret
        client.publish("kept", "s", said("I love figs.", "I'm allergic to quokkas."))
        inbox.publish("kept", "t", said(f"Deploy it with {SECRET} please."))
        inbox.publish("noor-the-erased", "trifle-talk", said("I love syllabub."), space="puddings")
        client.publish("noor-the-erased", "s", said(*(f"Zabaglione {n}." for n in range(300))))
        assert client.flush().done
        client.recall("noor-the-erased", "zabaglione", session_id="s")
        size = bytes_used(served.data / "qdrant")
        assert files_holding(served.data / "qdrant", "zabaglione"), "the search can see into Edge"

        its_ids = [m.id for m in client.profile("noor-the-erased", space="*").memories]
        assert its_ids and times_written(served.data / "redis", "noor-the-erased") > 1

        client.erase("noor-the-erased")
        client.forget(client.memories("kept", kind=["constraint"]).memories[0].id)

        erased = ("zabaglione", "syllabub", "trifle-talk", "puddings", *its_ids, "quokkas", SECRET)

        def are_gone():
            assert client.profile("kept").memories[0].text == "I love figs."
            return not files_holding(tmp_path, *erased)

        eventually(are_gone, 60)
        [erasure] = [c for c in client.changes().changes if c.user_id == "noor-the-erased"]
        assert erasure.change == "erased"
        assert times_written(tmp_path, "noor-the-erased") == 1, "only to say who was erased"
        assert files_holding(served.data / "redis", "I love figs"), "the search can see into Redis"
        assert bytes_used(served.data / "qdrant") < size * 0.75
        assert files_holding(tmp_path, served.key, backend_key) == [served.data / "admin.key"]
        password = urlsplit(served.redis_url).password
        assert files_holding(tmp_path, password) == [served.data / "redis.url"]


def test_an_erasure_during_a_compaction_or_before_a_stop_is_not_overlooked(tmp_path, monkeypatch):
    with running(tmp_path) as stack:
        stack.user("noor").hear("I love zabaglione.")
        edge = stack.services.compactor._edge
        real = edge.compact
        monkeypatch.setattr(
            edge, "compact", lambda name: (real(name), stack.client.erase("noor"))[0]
        )
        stack.services.compactor.run()
        assert files_holding(tmp_path, "zabaglione")
    with running(tmp_path) as stack:
        eventually(lambda: stack.services.redis.flags.needs_compaction.get() is None)
        assert files_holding(tmp_path, "zabaglione") == []


@pytest.mark.parametrize(("work_s", "least_wait_s"), [(0.01, 60), (10, 480), (100, 240), (170, 30)])
def test_erasures_gather_but_are_out_within_ten_minutes(work_s, least_wait_s):
    assert least_wait_s <= gathering_s(work_s, 600) < 600 - SLOWDOWN_UNDER_LOAD * work_s
