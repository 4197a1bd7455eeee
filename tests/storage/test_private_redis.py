import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from redis import Redis

from slowwave_worker.storage.files import is_locked
from slowwave_worker.storage.redis import append_only
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.private import PrivateRedis, find_server
from tests.support.files import copy_folder, files_holding
from tests.support.processes import eventually


@pytest.mark.parametrize(
    ("said", "is_used"),
    [("Redis server v=6.0.16 sha=0:0", False), ("", False), ("Valkey server v=8.1.1", True)],
)
def test_an_old_redis_on_the_path_is_passed_over(tmp_path, monkeypatch, said, is_used):
    on_path = tmp_path / "redis-server"
    on_path.write_text(f"#!/bin/sh\necho '{said}'\n")
    on_path.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert (Path(find_server()) == on_path) == is_used


def test_redis_goes_when_its_server_is_killed(tmp_path):
    script = (
        "import os, pathlib, sys; from slowwave_worker.storage.redis.private import PrivateRedis\n"
        "with PrivateRedis(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), 9)"
    )
    assert subprocess.call([sys.executable, "-c", script, tmp_path]) == -signal.SIGKILL
    assert eventually(lambda: not is_locked(tmp_path / "redis" / "lock"))


def test_a_rewrite_leaves_nothing_that_was_deleted(tmp_path):
    with PrivateRedis(tmp_path) as private, Redis.from_url(private.url) as redis:
        redis.set("gone", "quokka")
        append_only.rewrite(Database(redis))
        secret = redis.xadd("inbox", {"json": "zabaglione"})
        redis.xadd("inbox", {"json": "still unread"})
        redis.xdel("inbox", secret), redis.delete("gone")
        assert len(files_holding(tmp_path, "quokka", "zabaglione")) == 2
        append_only.rewrite(Database(redis))
        assert files_holding(tmp_path, "quokka", "zabaglione") == []
        assert files_holding(tmp_path, "still unread")


def test_the_password_is_in_one_file_and_a_copy_gets_its_own(tmp_path):
    (data := tmp_path / "data").mkdir()
    with PrivateRedis(data) as original, Redis.from_url(original.url) as redis:
        password = redis.connection_pool.connection_kwargs["password"]
        assert files_holding(data, password) == [data / "redis.url"]
        with PrivateRedis(copy_folder(data, tmp_path / "copy")) as copy:
            Redis.from_url(copy.url).set("written", "to the copy")
        assert password not in copy.url
        assert (redis.get("written"), redis.info()["process_id"]) == (None, original.process.pid)
    with PrivateRedis(data) as again:
        assert again.url == original.url
