"""Publishing speed, and how live chats fare beside another user's import of 50,000 turns."""

import time
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import typer

from bench import datasets
from bench.harness import Api, own_server, percentile, row, timed

IMPORTED = 50_000


def endless(histories: list[datasets.History]) -> Iterator[dict[str, Any]]:
    """LoCoMo's turns over and over, each made distinct."""
    turns = (
        turn for history in histories for session in history.sessions.values() for turn in session
    )
    for n, turn in enumerate(cycle(turns)):
        yield {"id": str(n), "role": "user", "content": f"{turn['content']} ({n})"}


def lags(api: Api, user: str, times: int) -> Iterator[float]:
    """Milliseconds from publishing a turn until a recall returns it."""
    for n in range(times):
        start, ticket = time.perf_counter(), f"ticket ZQ{n}"
        api.post(
            "turns",
            user_id=user,
            session_id=str(n),
            messages=[{"role": "user", "content": f"Close {ticket}."}],
        )
        while (
            f"{ticket}."
            not in api.post("recall", user_id=user, query=ticket, reinforce=False)["context"]
        ):
            time.sleep(0.02)
        yield (time.perf_counter() - start) * 1000


def main(locomo: Path) -> None:
    histories = datasets.locomo(locomo)
    turns, history, sessions = endless(histories), histories[-1], map(str, count())
    with own_server() as (api, _):
        api.load([history])

        def publish(user: str, session: str, size: int) -> float:
            return timed(
                api.post,
                "turns",
                user_id=user,
                session_id=session,
                messages=list(islice(turns, size)),
            )

        row(
            "publish one turn, back to back, p50 ms",
            percentile(publish("chat", "s", 1) for _ in range(1000)),
        )
        api.settle()
        row("published to recallable, p95 ms", percentile(lags(api, "quiet", 100), 95))
        spent = sum(publish("importer", next(sessions), 100) for _ in range(IMPORTED // 100))
        row("publish in batches of 100, turns a second", round(IMPORTED / spent * 1000))
        asked = [
            timed(api.post, "recall", user_id=history.user, query=q.text)
            for q in history.questions * 3
        ]
        row("recall during the import, p95 ms", percentile(asked, 95))
        row(
            "published to recallable during the import, p95 ms",
            percentile(lags(api, "live", 100), 95),
        )
        row("turns that the import still had waiting", api.client.status().unindexed)


if __name__ == "__main__":
    typer.run(main)
