"""Every feature through every interface, on a small history and on one a hundred times larger."""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import httpx2
import mcp
import typer
from mcp.client.streamable_http import streamable_http_client
from redis import Redis

from bench.harness import Api, own_server, percentile, row, timed
from bench.made_up import QUERY, write_history
from slowwave import AsyncClient, Inbox
from tests.support import agents
from tests.support.processes import SLOWWAVE, clean_environment

USER, TOPIC = "wide", "the copper kettle"
CHAT = [{"role": "user", "content": QUERY}]
TURN = {"role": "user", "content": "The kettle is back."}
TIMES = 5
Timings = Iterator[tuple[str, float]]


def usually(action: Callable[[], object]) -> float:
    return percentile(timed(action) for _ in range(TIMES))


def reading(api: Api) -> Timings:
    client = api.client
    yield "HTTP: recall", usually(partial(api.post, "recall", user_id=USER, query=QUERY))
    session = client.sessions(USER).sessions[0].session_id
    for name, call in {
        "with_memory": partial(client.with_memory, CHAT, USER),
        "recall": partial(client.recall, USER, QUERY),
        "recall, planning": partial(client.recall, USER, QUERY, mode="planning"),
        "recall, by time": partial(client.recall, USER, "Where did we leave off?"),
        "recall, in a space": partial(client.recall, USER, QUERY, space="shop"),
        "profile": partial(client.profile, USER),
        "graph": partial(client.graph, USER),
        "list memories": partial(client.memories, USER),
        "list sessions": partial(client.sessions, USER),
        "changes": client.changes,
        "find a topic to forget": partial(client.find_to_forget, USER, TOPIC),
        "preview erasing a session": partial(client.preview, USER, session),
    }.items():
        yield f"client: {name}", usually(call)


def other_clients(api: Api) -> Timings:
    with asyncio.Runner() as runner:
        client = AsyncClient(api.url, api.key)
        yield (
            "async client: with_memory",
            usually(lambda: runner.run(client.with_memory(CHAT, USER))),
        )
    script = Path(__file__).with_name("with_memory.mjs")
    environment = clean_environment(SLOWWAVE_URL=api.url, SLOWWAVE_API_KEY=api.key)
    printed = subprocess.check_output(["node", script, USER, QUERY], env=environment)
    yield "TypeScript: withMemory", float(printed)


def adapters(api: Api) -> Timings:
    """A whole turn of an agent whose model answers at once."""
    for number, framework in enumerate((agents.LangChain, agents.OpenAIAgents, agents.PydanticAI)):
        driver, times = framework(USER, client=api.client), []
        for n in range(TIMES):
            times.append(timed(driver.chat, f"agent-{number}-{n}", QUERY, "It had a dent."))
            api.client.flush()
        yield f"{framework.__name__}: one turn", percentile(times)


def writing(api: Api, inbox: Inbox, long_text: str) -> Timings:
    client, numbers = api.client, count()

    def say_and_distil() -> None:
        said = {"role": "user", "content": f"I love the tin bucket from shelf {next(numbers)}."}
        client.publish(USER, "live", said)
        client.flush()

    yield "client: remember", usually(partial(client.remember, USER, "I love the pewter easel."))
    yield "client: publish", usually(partial(client.publish, USER, "live", TURN))
    yield "inbox: publish", usually(partial(inbox.publish, USER, "live", TURN))
    yield "client: a statement, until distilled", usually(say_and_distil)
    long_turn = {"role": "user", "content": long_text}
    yield (
        "client: one long turn, until distilled",
        timed(client.publish, USER, "log", long_turn) + timed(client.flush),
    )
    batch = [{"text": f"Keeps crate {n} in the loft."} for n in range(100)]
    yield "client: remember 100", timed(client.remember_many, USER, batch)
    yield "client: forget", timed(client.forget, client.profile(USER).memories[0].id)
    ids = [memory.id for memory in client.find_to_forget(USER, TOPIC).memories]
    yield "client: forget 20 ids", timed(client.forget_many, USER, ids[:20])
    yield "client: erase a session", timed(client.erase, USER, "live")


async def over_mcp(api: Api, data: Path) -> dict[str, float]:
    arguments, key = ["mcp", "-u", USER, "--data", str(data)], api.client.create_key(user_id=USER)
    times = {}
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {key.secret}"}) as http:
        for name, transport in {
            "stdio": mcp.StdioServerParameters(command=SLOWWAVE, args=arguments),
            "HTTP": streamable_http_client(f"{api.url}/mcp", http_client=http),
        }.items():
            async with mcp.Client(transport) as client:
                for tool, given in [("recall", {"query": QUERY}), ("profile", {})] * 2:
                    start = time.perf_counter()
                    await client.call_tool(tool, given)
                    times[f"MCP over {name}: {tool}"] = (time.perf_counter() - start) * 1000
    return times


def measure(folder: Path, turns: int) -> Timings:
    data, history, export = folder / "data", folder / "history.jsonl", folder / "export.jsonl"
    write_history(history, turns)

    def command(*arguments: object) -> tuple[str, float]:
        line = [SLOWWAVE, *map(str, arguments)]
        environment = clean_environment(SLOWWAVE_DATA=str(data))
        run = partial(subprocess.run, line, env=environment, capture_output=True, check=True)
        return f"command: {arguments[0]}", timed(run)

    with own_server(data) as (api, served):
        yield command("import", history, "-u", USER)
        yield command("sweep")
        yield from reading(api)
        yield from other_clients(api)
        yield from asyncio.run(over_mcp(api, data)).items()
        yield command("--help")
        yield command("recall", QUERY, "-u", USER)
        yield command("profile", "-u", USER)
        yield command("sessions", "-u", USER)
        yield command("status")
        yield from adapters(api)
        inbox = Inbox(Redis.from_url(served.redis_url))
        yield from writing(api, inbox, history.read_text()[: turns * 12])
        yield command("export", export)
        yield command("erase", "-u", USER, "--yes")
        yield command("restore", export)
    yield command("compact")
    yield command("reindex")


def main(small: int = 200, large: int = 20_000) -> None:
    results = []
    for turns in (small, large):
        with tempfile.TemporaryDirectory() as folder:
            results.append(dict(measure(Path(folder), turns)))
    row("ms", f"{small:,} turns", f"{large:,} turns")
    for name in results[0]:
        row(name, *(f"{result[name]:,.0f}" for result in results))
    importing = partial(subprocess.run, [sys.executable, "-c", "import slowwave"])
    row("import slowwave", f"{usually(importing):.0f}", "")


if __name__ == "__main__":
    typer.run(main)
