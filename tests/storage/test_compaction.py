"""Copying an Edge shard into a fresh one while it is in use."""

import random
import signal
import subprocess
import sys
import threading
from itertools import count

import pytest
from qdrant_client import models

from slowwave_worker.errors import DiskFull
from slowwave_worker.storage.files import bytes_used
from slowwave_worker.storage.qdrant import shard, shard_files
from slowwave_worker.storage.qdrant.edge import COPY_HEADROOM_BYTES, EdgeClient
from tests.support.files import files_holding
from tests.support.scaled import ROOT
from tests.support.shards import NAME, contents, created, erase, put, reword, where


def between_batches(action):
    """The client asks for room before each batch of a copy, which lets a test in just there."""
    return {"require_bytes": lambda size: size == COPY_HEADROOM_BYTES and action()}


def test_compaction_leaves_no_byte_of_what_was_deleted_or_overwritten(tmp_path):
    client = created(tmp_path)
    writes = [put(range(50), text="quokka"), put(range(50, 3000), "noor", "zabaglione")]
    client.batch_update_points(NAME, [*writes, reword("ada", "quince"), erase("noor")])
    client.flush(NAME)
    before, size = contents(client), bytes_used(tmp_path)
    assert files_holding(tmp_path, "quokka") and files_holding(tmp_path, "zabaglione")

    client.compact(NAME)

    assert files_holding(tmp_path, "quokka", "zabaglione", "noor") == []
    assert bytes_used(tmp_path) < size / 2
    assert contents(client) == before
    by_fence = models.OrderBy(key="fence")  # which Edge refuses without an index
    assert len(client.scroll(NAME, where("owner", "ada"), 99, True, order_by=by_fence)[0]) == 50
    client.close()
    assert contents(EdgeClient(tmp_path)) == before


@pytest.mark.parametrize("seed", range(3))
def test_writes_during_a_copy_end_as_they_would_without_one(tmp_path, seed):
    chance, plain, copied = random.Random(seed), created(tmp_path / "plain"), None

    def write_to_both():
        for _ in range(4 if copied else 0):
            owner, text = f"user-{chance.randrange(12)}", str(chance.random())
            upsert = put(chance.sample(range(400), 20), owner, text, fence=chance.randrange(9))
            operation = chance.choice([upsert, upsert, upsert, erase(owner), reword(owner, text)])
            for client in (plain, copied):
                client.batch_update_points(NAME, [operation])

    copied = created(tmp_path / "copied", **between_batches(write_to_both))
    for client in (plain, copied):
        client.batch_update_points(NAME, [put(range(300), fence=4)])
    copied.compact(NAME)
    assert contents(copied) == contents(plain)


def test_readers_see_every_point_throughout(tmp_path):
    client, done, seen = created(tmp_path), threading.Event(), []
    client.batch_update_points(NAME, [put(range(200))])

    def compact_twice():
        try:
            client.compact(NAME), client.compact(NAME)
        finally:
            done.set()

    threading.Thread(target=compact_twice).start()
    while not done.wait(0.0005):
        seen.append(client.count(NAME, where("owner", "ada")).count)
    assert set(seen) == {200}
    assert [path.name for path in tmp_path.iterdir()] == [f"{NAME}.2"]


def test_a_copy_that_runs_out_of_room_is_given_up(tmp_path):
    asked = count()

    def run_out():
        if next(asked) == 5:
            raise DiskFull("no room")

    client = created(tmp_path, **between_batches(run_out))
    client.batch_update_points(NAME, [put(range(200))])
    with pytest.raises(DiskFull):
        client.compact(NAME)
    assert [path.name for path in tmp_path.iterdir()] == [NAME]
    client.batch_update_points(NAME, [put([200])])
    client.compact(NAME)
    assert len(contents(client)) == 201


@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt])
def test_a_fault_just_after_the_swap_loses_no_point(tmp_path, monkeypatch, fault):
    def fail_on_the_parent(path):
        if path == tmp_path:
            raise fault

    client = created(tmp_path)
    client.batch_update_points(NAME, [put(range(9)), put([9], "noor", "quokka"), erase("noor")])
    with monkeypatch.context() as patch, pytest.raises(fault):
        patch.setattr(shard, "sync", fail_on_the_parent)
        client.compact(NAME)
    client.batch_update_points(NAME, [put([10])])
    client.compact(NAME)
    assert files_holding(tmp_path, "quokka") == []
    client.close()
    assert len(contents(EdgeClient(tmp_path))) == 10


def test_a_copy_is_all_on_disk_before_it_replaces_the_shard(tmp_path, monkeypatch):
    client, synced = created(tmp_path), []
    monkeypatch.setattr(shard, "sync", synced.append)
    client.compact(NAME)
    copy = tmp_path / f"{NAME}.1"
    assert {copy, *copy.rglob("*.json")} <= set(synced[: synced.index(tmp_path)])


KILLED = """
import os, pathlib, shutil, sys
from slowwave_worker.storage.qdrant import shard
from tests.support.shards import *

client = created(pathlib.Path(sys.argv[1]))
client.batch_update_points(NAME, [put(range(100)), put(range(100, 200), "noor")])
real_advance = shard._Copy.advance

def advance(copy):
    real_advance(copy)
    client.batch_update_points(NAME, [put([500]), erase("noor")])

shard._Copy.advance = advance
setattr(eval(sys.argv[2]), sys.argv[3], lambda *_: os.kill(os.getpid(), 9))
client.compact(NAME)
"""


@pytest.mark.parametrize(
    "step",
    [("shard.time", "sleep"), ("shard", "_set_aside"), ("shard", "sync")],
    ids=["while copying", "before the swap", "after the swap"],
)
def test_a_kill_at_any_step_leaves_one_whole_shard(tmp_path, step):
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path, *step], cwd=ROOT, check=False)
    assert (killed.returncode, len(list(tmp_path.iterdir()))) == (-signal.SIGKILL, 2)
    client = EdgeClient(tmp_path)
    [folder] = tmp_path.iterdir()
    assert list(shard_files.find_damage(folder)) == []
    assert [payload["owner"] for payload, _ in contents(client).values()] == ["ada"] * 101
