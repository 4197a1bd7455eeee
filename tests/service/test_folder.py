"""The embedded server's folder: damaged, copied, and on a disk that fills."""

import json
import os
import shutil
import signal
import subprocess

import httpx2
import pytest
from redis import Redis, RedisError

from slowwave import Client, Inbox, SlowwaveError
from slowwave_worker.errors import Damaged
from slowwave_worker.storage.files import is_locked
from tests.support.files import MB, copy_folder, files_holding, small_disk
from tests.support.processes import SLOWWAVE, Served, clean_environment, eventually
from tests.support.stack import running

FIGS = [{"role": "user", "content": f"Parcel {n} of figs came by barge."} for n in range(90)]
RECORDS = "qdrant/slowwave-*/"
SEGMENT = RECORDS + "segments/*/"


def run(*arguments):
    command = [SLOWWAVE, *map(str, arguments)]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


def turns(client, user="ada"):
    return len(client.memories(user, kind=["turn"], limit=1000).memories)


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """A folder with 90 turns, as `kill -9` left it."""
    with Served(tmp_path_factory.mktemp("killed") / "data") as served:
        client = Client(served.url, served.key)
        client.publish("ada", "s", FIGS)
        assert client.flush().done
        [log] = served.data.glob("redis/appendonlydir/*.incr.aof")
        written, note = log.stat().st_size, served.data / "redis" / "lengths"
        eventually(lambda: note.exists() and max(json.loads(note.read_text()).values()) >= written)
        served.stop(signal.SIGKILL)
    eventually(lambda: not is_locked(served.data / "redis" / "lock"))
    return served.data


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


def empty(path):
    os.truncate(path, 0)


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def damaged(killed, tmp_path, pattern, harm):
    data = copy_folder(killed, tmp_path / "data")
    harm(path := min(data.glob(pattern)))
    return data, path


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("format", empty),
        ("admin.key", empty),
        ("admin.key", halve),
        ("qdrant", remove),
        ("redis", remove),
        ("redis/*/*.incr.aof", halve),
        ("redis/*/*.incr.aof", remove),
        ("redis/*/*.manifest", halve),
        (RECORDS + "edge_config.json", halve),
        (RECORDS + "wal/open-*", halve),
        (SEGMENT + "segment.json", empty),
        (SEGMENT + "version.info", remove),
        (SEGMENT + "*.mappings", halve),
        (SEGMENT + "*.versions", halve),
        (SEGMENT + "*.versions", remove),
        (SEGMENT + "payload_storage/page_0.dat", halve),
        (SEGMENT + "payload_index/*/tracker.dat", empty),
        (SEGMENT + "vector_storage-dense/vectors/status.dat", empty),
    ],
)
def test_damage_is_named_at_the_start_with_the_way_to_recover(killed, tmp_path, pattern, harm):
    data, path = damaged(killed, tmp_path, pattern, harm)
    for _ in range(2):  # a refused start must not hide it from the next
        with pytest.raises(Damaged, match="To recover") as refusal, running(data):
            pass
        assert str(path) in str(refusal.value)


def test_a_folder_that_lost_only_its_notes_and_addresses_opens_whole(killed, tmp_path):
    data, _ = damaged(killed, tmp_path, "redis.url", halve)
    for note in data.rglob("lengths"):
        empty(note)
    with running(data) as stack:
        assert turns(stack.client) == 90


def test_doctor_names_damage_and_what_is_left_can_be_salvaged(killed, tmp_path):
    data, path = damaged(killed, tmp_path, SEGMENT + "*.mappings", halve)
    report = run("doctor", "--json", "--data", data)
    [found] = [f for f in json.loads(report.stdout)["findings"] if f["part"] == "folder"]
    assert (report.returncode, found["ok"], str(path) in found["detail"]) == (1, False, True)
    assert run("compact", "--salvage", "--data", data).returncode == 0
    with running(data) as stack:
        assert 0 < turns(stack.client) < 90


def test_nothing_done_to_a_copy_of_a_running_folder_reaches_the_original(killed, tmp_path):
    with running(copy_folder(killed, tmp_path / "original")) as original:
        copy = copy_folder(original.data, tmp_path / "copy")
        erasure = run("erase", "--user", "ada", "--yes", "--data", copy)
        assert (erasure.returncode, f"No server is running on {copy}" in erasure.stderr) == (
            3,
            True,
        )
        findings = json.loads(run("doctor", "--json", "--data", copy).stdout)["findings"]
        states = {found["part"]: (found["ok"], found["detail"]) for found in findings}
        assert (states["folder"][0], "No server is running" in states["redis"][1]) == (True, True)
        with running(copy) as second:
            assert second.client.erase("ada").turns == 90
            second.client.create_key()
        assert (turns(original.client), original.client.keys().keys) == (90, [])


def inbox_rules(served):
    return str(Redis.from_url(served.redis_url).acl_list())


def test_a_full_disk_refuses_writes_but_not_recalls_or_erasure_and_then_carries_on(tmp_path):
    with small_disk(tmp_path / "disk", 160 * MB) as disk:
        served = Served(disk.folder / "data", {"SLOWWAVE_ERASE_WITHIN_S": "20"}, disk.slowwave)
        served.log = tmp_path / "log"
        with served:
            client = Client(served.url, served.key, retries=0)
            client.publish("ada", "s", FIGS)
            client.publish("noor", "s", [{"role": "user", "content": "I love zabaglione."}])
            assert client.flush().done

            disk.fill(leaving=60 * MB)
            assert "disk" in eventually(lambda: client.status().warnings)[0]
            assert eventually(lambda: "disk_low" in served.log.read_text())
            assert "slowwave_disk_low 1.0" in httpx2.get(f"{served.url}/metrics").text
            assert client.publish("ada", "t", FIGS[:1]).accepted
            assert client.flush().done

            disk.fill(leaving=MB // 2)
            for write in (
                lambda: client.publish("ada", "u", FIGS[:1]),
                lambda: client.remember("ada", "I play the oboe."),
            ):
                with pytest.raises(SlowwaveError, match="disk") as refusal:
                    write()
                assert refusal.value.status == 503
            assert eventually(lambda: "disk_full" in served.log.read_text())
            inbox = Inbox(Redis.from_url(served.redis_url))
            assert eventually(lambda: "-xadd" in inbox_rules(served))
            with pytest.raises(RedisError):
                inbox.publish("ada", "u", FIGS[:1])
            assert client.recall("ada", "figs", session_id="s").working
            assert client.erase("noor").turns == 1
            assert served.stop() == 0

        with served:
            assert (turns(client), turns(client, "noor")) == (91, 0)
            disk.empty()
            assert client.publish("ada", "u", FIGS[:1]).accepted
            assert eventually(lambda: "-xadd" not in inbox_rules(served))
            inbox.publish("ada", "v", FIGS[:1])
            assert (client.flush().done, turns(client)) == (True, 93)
            eventually(lambda: not files_holding(served.data, "zabaglione"))
