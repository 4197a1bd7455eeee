"""The real commands, as real processes: embedded, and under the Procfile."""

import json
import os
import re
import signal
import subprocess

import httpx2
import pytest
import yaml
from redis import Redis

from bench.drill import drill
from slowwave import Client, Inbox, SlowwaveError
from slowwave_worker.storage.redis.private import free_port
from tests.support.model import PASSES_TRIAL
from tests.support.processes import BIN, SLOWWAVE, Process, Served, clean_environment, eventually
from tests.support.scaled import ADMIN_KEY, HAS_SERVER, ROOT, stores

OBOE = [{"role": "user", "content": "I play the oboe."}]


def run(*arguments, **environment):
    options = {"capture_output": True, "text": True, "timeout": 120, "check": False}
    return subprocess.run([SLOWWAVE, *arguments], env=clean_environment(**environment), **options)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_serve_stops_cleanly_and_logs_no_users_text(tmp_path, how):
    with Served(tmp_path / "data") as served:
        body = {"user_id": "odalys", "session_id": "s", "messages": OBOE}
        headers = {"Authorization": f"Bearer {served.key}", "X-Request-ID": "trace-me"}
        httpx2.post(f"{served.url}/v1/turns", json=body, headers=headers)
        Client(served.url, served.key).flush()
        redis_pid = Redis.from_url(served.redis_url).info()["process_id"]
        second = run("serve", "--data", str(served.data), "--port", "0")
        assert (served.stop(how), is_running(redis_pid)) == (0, False)
    assert (second.returncode, "another Slowwave" in second.stderr) == (2, True)
    log = served.log.read_text()
    events = {
        event["event"]: event
        for event in map(json.loads, filter(lambda line: line[0] == "{", log.splitlines()))
    }
    assert events["turns_indexed"]["request_ids"] == ["trace-me"]
    assert {event["level"] for event in events.values()} == {"info"}
    assert not any(private in log for private in ("oboe", "odalys", "sw_"))


def test_the_demo_shows_the_whole_lifecycle():
    shown = run("demo").stdout
    superseded = shown.partition("Superseded")[2].partition("Promoted")[0]
    assert "Leeds" in superseded
    assert "checkout fails" in shown.partition("Promoted")[2].partition("Faded")[0]
    assert "Porto" in shown.partition("Where do I live?")[2].splitlines()[3]


@pytest.mark.parametrize("scaled", [False, True], ids=["embedded", "scaled"])
def test_a_short_fault_drill_loses_and_doubles_nothing(tmp_path, scaled):
    outcome = drill(tmp_path, scaled=scaled, turns=400, users=10, rounds=1, lease_s=2)
    assert (outcome.accepted, outcome.lost, outcome.duplicates, outcome.wrong_owner) == (
        400,
        0,
        0,
        0,
    )
    assert (outcome.facts_missing, outcome.parked) == (0, 0)
    assert sum(outcome.faults.values()) >= 5


@pytest.fixture(scope="module")
def scaled(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("scaled"), free_port()
    command = [str(BIN / "honcho"), "start", "-c", "worker=2,beat=2", "-p", str(port)]
    with (
        stores(folder) as running,
        Process(command, running.environment, folder / "honcho.log", ROOT) as honcho,
    ):
        honcho.wait_for(f"http://127.0.0.1:{port}/readyz")
        running.client = Client(f"http://127.0.0.1:{port}", ADMIN_KEY, retries=0)
        running.log = honcho.log
        yield running


def test_the_procfile_runs_the_whole_pipeline(scaled):
    client, inbox = scaled.client, Inbox(Redis.from_url(scaled.redis.url))
    for n in range(20):
        (inbox if n % 2 else client).publish(f"user-{n % 5}", f"s{n}", OBOE)
    assert client.flush(timeout_s=60).done
    [fact] = client.recall("user-0", "Which instrument do I play?", mode="brainstorming").memories
    assert (fact.kind, len(fact.sources)) == ("fact", 4)
    assert eventually(
        lambda: "slowwave_index_lag_seconds_count 20.0" in httpx2.get(f"{client.url}/metrics").text
    )
    assert all(f"{name} started" in scaled.log.read_text() for name in ("worker.2", "beat.2"))


def test_a_store_moves_between_embedded_and_scaled(scaled, memory):
    memory.hear("I live in Leeds.", "Noted.", "I moved to Porto.")
    scaled.client.restore(memory.everything().encode())
    assert b"".join(scaled.client.export(memory.id)).decode() == memory.everything()


@pytest.mark.skipif(HAS_SERVER, reason="the server is not the tests' to kill")
def test_publishing_goes_on_without_qdrant(scaled):
    [qdrant] = scaled.nodes
    qdrant.stop(signal.SIGKILL)
    try:
        assert scaled.client.publish("patient", "s", OBOE).accepted
        with pytest.raises(SlowwaveError, match="qdrant") as failure:
            scaled.client.recall("patient", "oboe")
        assert (failure.value.status, httpx2.get(f"{scaled.client.url}/readyz").status_code) == (
            503,
            503,
        )
    finally:
        qdrant.start().wait_until_ready()
    assert scaled.client.flush(timeout_s=60).done
    assert scaled.client.profile("patient").memories


def test_without_redis_publishing_says_so(scaled):
    scaled.redis.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(SlowwaveError, match="redis") as failure:
            scaled.client.publish("patient", "t", OBOE)
    finally:
        scaled.redis.process.send_signal(signal.SIGCONT)
    assert failure.value.status == 503
    assert scaled.client.publish("patient", "u", OBOE).accepted


def test_doctor_says_how_to_mend_each_part(scaled, model):
    model.script = lambda _: PASSES_TRIAL
    assert run("doctor", **scaled.environment, **model.environment).returncode == 0
    redis = Redis.from_url(scaled.redis.url)
    redis.config_set("maxmemory-policy", "allkeys-lru")
    broken = {"QDRANT_URL": f"http://127.0.0.1:{free_port()}", "SLOWWAVE_EMBEDDER_POOLING": "cls"}
    model.script = lambda _: "rubbish"
    report = run("doctor", "--json", **scaled.environment | broken, **model.environment)
    redis.config_set("maxmemory-policy", "noeviction")
    fixes = ["noeviction", "QDRANT_URL", "slowwave reindex", "structured output"]
    assert report.returncode == 1
    assert all(
        fix in found["detail"]
        for fix, found in zip(fixes, json.loads(report.stdout)["findings"], strict=True)
    )


def test_the_deployment_files_fit_the_product(scaled):
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert all("healthcheck" in service for service in services.values())
    web = (ROOT / "Procfile").read_text().splitlines()[0].removeprefix("web: slowwave")
    unset = subprocess.check_output(["sh", "-c", f"echo {web}"], env=clean_environment(), text=True)
    assert unset.split() == ["web", "--host", "0.0.0.0"], "a platform's router must reach it"
    assert "--chown=10001 /opt/models" in (ROOT / "deploy/Dockerfile").read_text()
    metrics = httpx2.get(f"{scaled.client.url}/metrics").text
    assert all(
        name in metrics
        for name in re.findall(r"slowwave_\w+", (ROOT / "deploy/alerts.yaml").read_text())
    )
