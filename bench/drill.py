"""The fault drill: publish while killing and stalling every part, then count what is stored."""

import json
import os
import random
import re
import shlex
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import typer
from redis import Redis

from bench.drill_cluster import Cluster
from slowwave import Client, Inbox, SlowwaveError
from slowwave_worker.storage.redis.private import free_port
from tests.support.files import MB, SmallDisk, files_holding, small_disk
from tests.support.model import Raw, ScriptedModel, answer, item, turns_in
from tests.support.processes import Process, Served, eventually, insisting
from tests.support.scaled import ADMIN_KEY, Node, procfile_role, stores

BATCH = 10
WITNESS = "witness"  # a user whose turns only make sure that a call is under way
DISK_BYTES = 600 * MB
ERASE_WITHIN_S = 10
FACT = re.compile(r"I own crate (\d+)")
Faults = dict[str, Callable[[], object]]


@dataclass
class Outcome:
    accepted: int = 0
    lost: int = 0
    duplicates: int = 0
    wrong_owner: int = 0
    facts_missing: int = 0
    parked: int = 0
    erased_returned: int = 0
    replicas_differ: int = 0
    slowest_recovery_s: float = 0
    faults: Counter[str] = field(default_factory=Counter)
    seen_on_the_cluster: Counter[str] = field(default_factory=Counter)

    @property
    def has_failed(self) -> bool:
        wrong = self.lost, self.duplicates, self.wrong_owner, self.facts_missing
        wrong += self.erased_returned, self.replicas_differ
        return any(wrong) or self.slowest_recovery_s > 60


def _crates(request: Any, verb: str) -> list[Any]:
    crates = ((n, found[1]) for n, _, text in turns_in(request) if (found := FACT.search(text)))
    return [
        item(f"{verb} crate {crate}.", "owns", f"crate {crate}", turns=[n]) for n, crate in crates
    ]


def _distil(chance: random.Random, request: Any) -> str:
    """A model that words each answer differently."""
    return answer(*_crates(request, chance.choice(["Owns", "The user owns", "I own"])))


def _model_faults(model: ScriptedModel, lease_s: float) -> Faults:
    healthy = model.script

    def misbehave(script: Callable[[Any], object]) -> None:
        end = time.monotonic() + 2
        model.script = lambda request: (script if time.monotonic() < end else healthy)(request)

    return {
        "model fails": partial(misbehave, lambda _: Raw(500)),
        "model hangs": partial(misbehave, lambda _: time.sleep(lease_s + 3) or Raw(504)),
        "model returns rubbish": partial(misbehave, lambda _: '{"memories": [{"tur'),
    }


def _restart(*processes: Process, meanwhile: Callable[[], object] = lambda: None) -> None:
    for process in processes:
        process.stop(signal.SIGKILL)
    meanwhile()
    for process in processes:
        process.start()


def _kill_redis(url: str) -> None:
    os.kill(insisting(Redis.from_url(url).info)["process_id"], signal.SIGKILL)


def _fill_redis(url: str) -> None:
    """Put Redis over its maxmemory for a while, with work in every state."""
    redis = Redis.from_url(url)
    insisting(partial(redis.config_set, "maxmemory", 1))
    time.sleep(2)
    insisting(partial(redis.config_set, "maxmemory", 0))


def _kill_qdrant_before_a_commit(nodes: list[Node], model: ScriptedModel, client: Client) -> None:
    """Hold the model's answers until the store is dead, and let them meet that for a while."""
    usual, asked, dead = model.script, threading.Event(), threading.Event()

    def held(request: Any) -> Any:
        asked.set()
        dead.wait(60)
        return answer(*_crates(request, "Owns"))

    model.script = held
    insisting(
        partial(client.publish, WITNESS, uuid4().hex, {"role": "user", "content": "A barge came."})
    )
    insisting(lambda: client.flush(timeout_s=0.2) and asked.is_set())

    def answer_now() -> None:
        dead.set()
        model.script = usual
        time.sleep(2)

    _restart(*nodes, meanwhile=answer_now)


def _fill_disk(disk: SmallDisk, client: Client) -> None:
    """Writes must be refused and recalls answered, until there is room again."""
    disk.fill(leaving=20 * MB)
    try:
        client.remember("refused", "I own no crate.")
    except SlowwaveError as error:
        if error.status != 503:
            raise
    else:
        raise RuntimeError("a write was taken on a full disk")
    client.recall("user-0", "Which crates do I own?")
    time.sleep(1)
    disk.empty()


def _erase_a_user(client: Client, files: Path) -> None:
    """Its words must leave `files`, with work under way and nothing restarted."""
    word = f"zabaglione{uuid4().hex}"
    insisting(partial(client.publish, "erased", "s", [{"role": "user", "content": word}]))
    insisting(lambda: client.memories("erased").memories)
    insisting(partial(client.erase, "erased"))
    eventually(lambda: not files_holding(files, word), 60)


@contextmanager
def _embedded(folder: Path, environment: dict[str, str]) -> Iterator[tuple[Client, str, Faults]]:
    with (
        small_disk(folder / "disk", DISK_BYTES) as disk,
        Served(disk.folder / "data", environment, disk.slowwave) as served,
    ):
        client = Client(served.url, served.key)
        faults = {
            "kill the whole process": partial(_restart, served),
            "kill Redis": partial(_kill_redis, served.redis_url),
            "fill the disk": partial(_fill_disk, disk, client),
            "erase a user": partial(_erase_a_user, client, served.data),
        }
        yield client, served.redis_url, faults


@contextmanager
def _scaled(
    folder: Path,
    environment: dict[str, str],
    model: ScriptedModel,
    nodes: Sequence[Node],
    outcome: Outcome,
) -> Iterator[tuple[Client, str, Faults]]:
    with ExitStack() as stack:
        running, port = stack.enter_context(stores(folder, nodes)), free_port()
        environment = environment | running.environment | {"PORT": str(port)}
        if len(nodes) > 1:  # so that waiting for a sweep is not most of a recovery
            environment["SLOWWAVE_SWEEP_INTERVAL_S"] = "10"
        web, worker, other, beat = (
            stack.enter_context(procfile_role(role, environment, folder / f"{role}.log"))
            for role in ("web", "worker", "worker", "beat")
        )
        web.wait_for(f"http://127.0.0.1:{port}/readyz")

        def pause() -> None:
            other.popen.send_signal(signal.SIGSTOP)
            time.sleep(float(environment["SLOWWAVE_LEASE_S"]) + 2)
            other.popen.send_signal(signal.SIGCONT)

        client = Client(f"http://127.0.0.1:{port}", ADMIN_KEY)
        faults = {
            "kill a worker": partial(_restart, worker),
            "kill beat": partial(_restart, beat),
            "kill the API": partial(_restart, web),
            "kill Redis": partial(_kill_redis, running.redis.url),
            "pause a worker past its lease": pause,
            "erase a user": partial(_erase_a_user, client, folder / "redis"),
        }
        if running.nodes:  # a server that was found running is left running
            faults["kill Qdrant"] = partial(_restart, *running.nodes)
            faults["kill Qdrant between an answer and its commit"] = partial(
                _kill_qdrant_before_a_commit, running.nodes, model, client
            )
        cluster = Cluster(running.nodes, client.url) if len(running.nodes) > 1 else None
        yield client, running.redis.url, faults | (cluster.faults() if cluster else {})
        if cluster:
            outcome.replicas_differ = cluster.points_that_differ()
            outcome.erased_returned = cluster.erased_returned
            outcome.seen_on_the_cluster = cluster.seen


def _turn(user: str, number: int) -> dict[str, str]:
    said = f"I own crate {number}." if number % 5 == 0 else f"Parcel {number} came by barge."
    return {"id": str(number), "role": "user", "content": f"{said} Signed, {user}."}


def _audit(client: Client, sent: dict[str, str], outcome: Outcome) -> None:
    lines = map(json.loads, b"".join(client.export()).splitlines())
    turns, facts = Counter[str](), Counter[str]()
    for record in (line["record"] for line in lines if "record" in line):
        is_turn = record["is"] == "turn"
        ids = [source["message_id"] for source in ([record] if is_turn else record["sources"])]
        (turns if is_turn else facts).update(ids)
        signed = not is_turn or record["text"].endswith(f"Signed, {record['user_id']}.")
        outcome.wrong_owner += not signed or any(sent.get(id) != record["user_id"] for id in ids)
    outcome.accepted = len(sent)
    outcome.lost = len(sent.keys() - turns.keys())
    outcome.duplicates = turns.total() - len(turns) + facts.total() - len(facts)
    outcome.facts_missing = sum(int(id) % 5 == 0 and id not in facts for id in sent)
    outcome.parked = client.status().parked


def drill(
    folder: Path,
    *,
    scaled: bool,
    turns: int,
    users: int,
    rounds: int,
    lease_s: float,
    seed: int = 0,
    nodes: Sequence[Node] = (),
    only: str = "",
) -> Outcome:
    """Each round has every fault once, in a random order, each while work is under way."""
    chance, outcome, sent = random.Random(seed), Outcome(), dict[str, str]()
    timing = {"SLOWWAVE_LEASE_S": str(lease_s), "SLOWWAVE_LLM_TIMEOUT_S": str(lease_s + 1)}
    timing["SLOWWAVE_ERASE_WITHIN_S"] = str(ERASE_WITHIN_S)
    with ScriptedModel() as model, ExitStack() as stack:
        environment = model.environment | timing
        client, redis_url, faults = stack.enter_context(
            _scaled(folder, environment, model, nodes, outcome)
            if scaled
            else _embedded(folder, environment)
        )
        model.script = partial(_distil, random.Random(seed))
        faults |= _model_faults(model, lease_s) | {"fill Redis": partial(_fill_redis, redis_url)}
        if not (names := sorted(name for name in faults if only in name)):
            raise typer.BadParameter(f"no fault's name has that. They are: {', '.join(faults)}")
        plan = [name for _ in range(rounds) for name in chance.sample(names, len(names))]
        publishers, batches = (client, Inbox(Redis.from_url(redis_url))), range(turns // BATCH)
        for step, name in enumerate(plan):
            mine = batches[step :: len(plan)]
            for batch in mine:
                user, session = f"user-{batch % users}", f"session-{batch // users // 2}"
                messages = [_turn(user, n) for n in range(batch * BATCH, (batch + 1) * BATCH)]
                for _ in range(1 + (chance.random() < 0.2)):
                    insisting(partial(chance.choice(publishers).publish, user, session, messages))
                sent |= {message["id"]: user for message in messages}
                if batch == mine[len(mine) * 3 // 4]:
                    insisting(partial(client.flush, timeout_s=chance.uniform(0, 0.3)))
                    start = time.monotonic()
                    faults[name]()
            # Recovered means that every turn so far can be recalled, not just that something moved.
            insisting(lambda: (status := client.status()).unindexed + status.inbox == 0)
            outcome.slowest_recovery_s = max(outcome.slowest_recovery_s, time.monotonic() - start)
            outcome.faults[name] += 1
        insisting(
            lambda: client.replay() and (f := client.flush(timeout_s=20)).done and not f.parked
        )
        client.erase(WITNESS)
        _audit(client, sent, outcome)
    return outcome


def _nodes(urls: Sequence[str], start: str, folder: Path) -> Iterator[Node]:
    for number, url in enumerate(urls):
        (own := folder / f"node-{number}").mkdir()
        command = [word.format(number=number, folder=own) for word in shlex.split(start)]
        yield Node(url, command, own.with_suffix(".log"))


def main(
    turns: int = 20_000,
    users: int = 200,
    rounds: int = 2,
    seed: int = 0,
    only: Annotated[str, typer.Option(help="Only the faults with this in their names.")] = "",
    node: Annotated[
        list[str] | None, typer.Option(help="The URL of a Qdrant node. Repeat it for a cluster.")
    ] = None,
    start_node: Annotated[
        str,
        typer.Option(
            help="A command that runs node {number}, from 0, on the data in {folder}. "
            "Signals go to its process, so a script must `exec` the server."
        ),
    ] = "",
) -> None:
    """Half of the turns go to separate processes, and half to the embedded server.

    With --node, all go to separate processes, on those nodes.
    """
    if bool(node) != bool(start_node):
        raise typer.BadParameter("--node and --start-node go together")
    failed, set_ups = False, ["scaled"] if node else ["scaled", "embedded"]
    for set_up in set_ups:
        with tempfile.TemporaryDirectory() as folder:
            outcome = drill(
                Path(folder),
                scaled=set_up == "scaled",
                turns=turns // len(set_ups),
                users=users,
                rounds=rounds,
                lease_s=15,
                seed=seed,
                nodes=list(_nodes(node or (), start_node, Path(folder))),
                only=only,
            )
        print(set_up, outcome, flush=True)
        failed |= outcome.has_failed
    raise typer.Exit(failed)


if __name__ == "__main__":
    typer.run(main)
