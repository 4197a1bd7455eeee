"""PrefEval: do stated preferences reach the profile, and come back when they should?"""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

import typer

from bench import datasets
from bench.harness import Api, row, server

START = datetime(2025, 1, 6, tzinfo=UTC)
ASKED = START + timedelta(days=92)


def _chat(turns: list[dict[str, str]], at: datetime) -> list[dict[str, Any]]:
    return [
        {"id": str(n), "role": t["role"], "content": t["content"], "at": at}
        for n, t in enumerate(turns)
    ]


def _cited(memories: list[Any]) -> set[tuple[str, str]]:
    return {(source.session_id, source.id) for memory in memories for source in memory.sources}


def preferences(api: Api, topics: list[list[Any]], fillers: list[Any]) -> None:
    """Each user states one preference from each topic, then has two filler chats."""
    chance, client = random.Random(0), api.client
    users = {
        f"pref-{n}": [topic[n % len(topic)] for topic in topics]
        for n in range(max(map(len, topics)))
    }
    for user, stated in users.items():
        for n, item in enumerate(stated):
            said = [
                {"role": "user", "content": item["preference"]},
                {"role": "assistant", "content": "Understood."},
            ]
            client.publish(user, f"topic-{n}", _chat(said, START + timedelta(hours=n)))
        for n, filler in enumerate(chance.sample(fillers, 2)):
            client.publish(user, f"filler-{n}", _chat(filler, START + timedelta(days=1 + n)))
    api.settle()

    stored, right, shown = {}, {}, []
    for user, stated in users.items():
        profile = {session for session, _ in _cited(client.profile(user).memories)}
        for n, item in enumerate(stated):
            reply = client.recall(user, item["question"], now=ASKED)
            in_context = reply.memories + reply.supporting + reply.constraints
            told = [m for m in in_context if m.role != "assistant"]
            sessions = {session for session, _ in _cited(told) if session.startswith("topic")}
            key = item["preference"], item["question"]
            stored.setdefault(key, f"topic-{n}" in profile)
            right.setdefault(key, f"topic-{n}" in sessions)
            shown.append(len(sessions))
    row(f"preferences that reach the profile, of {len(stored)}", mean(map(float, stored.values())))
    row("the right one is in context", mean(map(float, right.values())))
    row("preferences in context, of ten", mean(map(float, shown)))


def junk(api: Api, fillers: list[Any], histories: list[datasets.History]) -> None:
    for n, filler in enumerate(fillers):
        api.client.publish(f"filler-{n}", "chat", _chat(filler, START))
    api.load(histories)
    added = sum(
        len(_cited(api.client.profile(f"filler-{n}").memories)) for n in range(len(fillers))
    )
    turns = sum(turn["role"] == "user" for filler in fillers for turn in filler)
    row(f"filler user turns that add a profile entry, of {turns}", added / turns)
    empty = [
        not api.client.recall(
            history.user, filler[0]["content"], now=history.questions[0].at
        ).recalled
        for history in histories
        for filler in fillers
    ]
    row(
        f"opening prompts with nothing recalled from LoCoMo, of {len(empty)}",
        mean(map(float, empty)),
    )


def main(prefeval: Path, locomo: Path, data: Path | None = None) -> None:
    topics = [
        datasets.read_json(path) for path in sorted(prefeval.glob("explicit_preference/*.json"))
    ]
    fillers = [
        chat["conversation"] for chat in datasets.read_json(prefeval / "filtered_inter_turns.json")
    ]
    with server(data) as api:
        preferences(api, topics, fillers)
        junk(api, fillers, datasets.locomo(locomo))


if __name__ == "__main__":
    typer.run(main)
