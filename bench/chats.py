"""The recalls that a chat backend makes: exactly what `with_memory` sends."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from bench import datasets
from bench.datasets import History
from slowwave import calls

Request = dict[str, Any]

LIVE_HISTORIES, LIVE_SESSIONS = 3, 10


def sent_for(messages: list[dict[str, Any]], user: str, session: str) -> Request:
    return json.loads(calls.with_memory(messages, user, session).body)


def questions(histories: list[History]) -> list[Request]:
    """Each question, as the first message of a new session."""
    return [
        sent_for([{"role": "user", "content": question.text}], history.user, f"new-{number}")
        for history in histories
        for number, question in enumerate(history.questions)
    ]


def live(longmemeval: Path) -> tuple[list[History], list[Request]]:
    """A few histories less their last sessions; and those sessions' user turns, as they came."""
    earlier, requests = [], []
    for history in islice(_held_out(longmemeval), LIVE_HISTORIES):
        sessions = list(history.sessions.items())
        earlier.append(replace(history, sessions=dict(sessions[:-LIVE_SESSIONS]), questions=[]))
        requests += [
            sent_for(turns[: place + 1], history.user, session)
            for session, turns in sessions[-LIVE_SESSIONS:]
            for place, turn in enumerate(turns)
            if turn["role"] == "user"
        ]
    return earlier, requests


def _held_out(longmemeval: Path) -> Iterator[History]:
    return (history for history in datasets.longmemeval(longmemeval) if history.split != "fit")
