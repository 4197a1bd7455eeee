"""Redis and Qdrant as they are met in the wild: full, old, rate-limited, behind TLS."""

import subprocess
import time

import pytest
from redis import Redis
from redis.exceptions import ConnectionError as CannotConnect

from slowwave_worker.bootstrap import connect_redis
from slowwave_worker.errors import Busy, Misconfigured, Unavailable
from slowwave_worker.jobs.dispatcher import Dispatcher
from slowwave_worker.storage.connections import qdrant_client
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.redis import stamp
from slowwave_worker.storage.redis.private import find_server, free_port
from tests.support.model import Raw
from tests.support.processes import Process, eventually
from tests.support.stack import held_up, running, settings_from


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setattr("slowwave_worker.storage.redis.database.MEMORY_READING_S", 0)
    with running(tmp_path) as stack:
        yield stack


def publish_status(stack, user_id, text):
    body = {"user_id": user_id, "session_id": "s", "messages": [{"role": "user", "content": text}]}
    return stack.http.post("/v1/turns", json=body).status_code


def limit_memory(stack, share):
    stack.redis.config_set("maxmemory", int(stack.redis.info("memory")["used_memory"] / share))


def test_a_full_redis_is_announced_refuses_writes_and_is_drained(own):
    memory = own.user()
    memory.hear("I'm allergic to sesame.")
    with held_up(own, "index"):
        memory.publish(*(f"Heron number {n}." for n in range(30)))
        limit_memory(own, 0.82)
        assert "maxmemory" in own.client.status().warnings[0]
        own.redis.config_set("maxmemory", 1)
        assert publish_status(own, memory.id, "Refused.") == 503
    assert memory.flush().pending == 0
    assert len(memory.stored("turn")) == 31
    assert "sesame" in memory.recall("Book a table", reinforce=True).context
    assert own.client.erase(memory.id).turns == 31

    own.redis.config_set("maxmemory", 0)
    assert (publish_status(own, memory.id, "Welcome."), own.client.status().warnings) == (202, [])


def test_a_redis_that_is_full_of_idle_sessions_makes_room(own):
    for n in range(40):
        own.user("u").publish(
            *[{"role": "user", "content": "ok", "metadata": {"a": "x" * 15_000}}] * 6,
            session=str(n),
        )
    own.user("u").flush()
    limit_memory(own, 0.95)
    assert eventually(lambda: publish_status(own, "u", "Welcome.") == 202)
    assert len(own.user("u").stored("turn")) >= 240


def test_an_unknown_option_in_the_url_is_named():
    with (
        pytest.raises(Misconfigured, match=r"REDIS_URL.*colour"),
        connect_redis(settings_from(REDIS_URL="redis://localhost?colour=red")),
    ):
        pass


def test_the_backlogs_cap_follows_redis_limit(own):
    own.redis.config_set("maxmemory", 32_000_000)
    with held_up(own, "index"):
        statuses = [publish_status(own, "importer", f"{n} " + "tide " * 40_000) for n in range(25)]
        assert (statuses[0], statuses[-1], publish_status(own, "other", "Hello.")) == (
            202,
            429,
            202,
        )
        own.client.erase("importer")


def test_an_idle_server_writes_nothing_to_redis(own):
    own.user().hear("The heron is back.")

    def is_quiet():
        before = own.redis.info("persistence")["aof_current_size"]
        time.sleep(1.6)  # three of beat's ticks
        return own.redis.info("persistence")["aof_current_size"] == before

    assert eventually(is_quiet, 15)


def test_an_old_redis_is_refused_by_name(stack, monkeypatch):
    database = stack.services.redis.database
    monkeypatch.setattr(database, "info", lambda *_: {"redis_version": "6.0.16", "used_memory": 0})
    with pytest.raises(Misconfigured, match=r"Redis 6\.0\.16"):
        stamp.read(database)


@pytest.fixture(scope="module")
def tls_url(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    certificate = (
        "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=localhost"
    )
    subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file cert --tls-key-file key"
    command = [find_server(), *options.split(), "--tls-auth-clients", "no", "--save", ""]
    with Process(command, {}, folder / "log", folder) as server:
        eventually(lambda: server.popen.poll() is not None or "Ready to" in server.log.read_text())
        if server.popen.poll() is not None:
            pytest.skip("this Redis was built without TLS")
        yield f"rediss://127.0.0.1:{port}"


def test_both_clients_verify_the_certificate(tls_url):
    with connect_redis(settings_from(REDIS_URL=tls_url)) as redis:
        with pytest.raises(Unavailable):
            redis.database.read("PING")
        with pytest.raises(CannotConnect, match="certificate"):
            Dispatcher(redis.broker).app.connection_for_read().channel()


def test_both_clients_read_one_url_alike(tls_url, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}")
    url = f"{tls_url}?db=2&health_check_interval=30&ssl_cert_reqs=none&protocol=3"
    with connect_redis(settings_from(REDIS_URL=url)) as redis:
        dispatcher = Dispatcher(redis.broker)
        dispatcher.notify("index")
        assert list(Redis.from_url(url).info("keyspace")) == ["db2"]
        with dispatcher.app.connection_for_read() as connection:
            assert connection.default_channel.basic_get("index").headers["task"] == "slowwave.index"


@pytest.mark.parametrize(
    ("url", "reached"),
    [
        ("https://localhost", "https://localhost:443"),
        ("https://localhost:6333", "https://localhost:6333"),
        ("http://localhost", "http://localhost:6333"),
    ],
)
def test_qdrants_port_follows_its_url(url, reached):
    with qdrant_client(settings_from(QDRANT_URL=url)) as client:
        assert client._client.rest_uri == reached


@pytest.mark.parametrize("url", ["ftp://localhost", "http://localhost:1,", "http://localhost:x"])
def test_a_bad_qdrant_url_is_named(url):
    with pytest.raises(Misconfigured, match="QDRANT_URL"):
        qdrant_client(settings_from(QDRANT_URL=url))


@pytest.mark.parametrize("headers", [(), [("retry-after", "1")]])
def test_a_rate_limited_qdrant_is_waited_for(model, headers):
    model.script = lambda _: Raw(429, {"status": {"error": "slow down"}}, headers)
    settings = settings_from(QDRANT_URL=model.url.removesuffix("/v1"))
    with qdrant_client(settings) as client, pytest.raises(Busy):
        Collection(client, "any").count(None)


def test_a_collection_that_has_gone_names_the_remedy(model):
    model.script = lambda _: Raw(404, {"status": {"error": "Not found"}})
    settings = settings_from(QDRANT_URL=model.url.removesuffix("/v1"))
    with qdrant_client(settings) as client, pytest.raises(Unavailable, match="restart"):
        Collection(client, "any").count(None)


def test_a_fence_stays_exact_as_a_float_in_json(stack):
    """A JSON parser may read "123.0" as 1230 divided by ten, which is exact only below 2**53."""
    with stack.services.redis.leases.wait_for("trial") as lease:
        years_left = (2**53 / 10 - lease.fence) / (lease.fence / time.time()) / (365 * 86_400)
    assert years_left > 1000
