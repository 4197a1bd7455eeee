"""`slowwave demo`: five made-up months, really published, distilled, swept and recalled."""

import tempfile
import tomllib
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

from slowwave import Client, Memory
from slowwave_api import server
from slowwave_api.cli import terminal
from slowwave_worker.errors import Unavailable
from slowwave_worker.settings import Settings

USER = "demo"
STORY = tomllib.loads(files(__package__).joinpath("demo_story.toml").read_text("utf-8"))


def tell_story(client: Client, user: str = USER) -> int:
    """Publish the story, with the recalls that its chats would have made. Returns its turns."""
    now, turns = datetime.now(UTC), 0
    for chat in STORY["chats"]:
        start = now - timedelta(days=chat["days_ago"], hours=1)
        messages = [
            {
                "role": ("user", "assistant")[n % 2],
                "content": text,
                "at": start + timedelta(minutes=n),
            }
            for n, text in enumerate(chat["turns"])
        ]
        turns += len(client.publish(user, chat["session"], messages).accepted)
    while not (flushed := client.flush(user, timeout_s=2)).done or flushed.parked:
        model = client.status().llm
        if model.last_error and (flushed.parked or model.failures > 3):
            raise Unavailable("distilling", f"failed: {model.last_error}. Try `slowwave doctor`.")
        print(f"Distilling: {flushed.pending} turns to go", end="\r", flush=True)
    for session in range(STORY["habit"]["sessions"]):
        client.recall(
            user, STORY["habit"]["query"], session_id=f"standup-{session}", kinds=["note"]
        )
    client.flush(user)
    return turns


def _list(title: str, memories: list[Memory]) -> None:
    rows = ((m.at.date(), terminal.label(m), m.strength, m.text) for m in reversed(memories))
    terminal.table(("said", "kind", "strength", "text"), rows, title)


def _show(client: Client) -> None:
    turns = tell_story(client)
    print(f"Published {turns} turns. Distiller: {client.status().distiller}")
    swept = client.sweep(USER)
    stored = client.memories(USER, limit=1000).memories
    distilled, by_id = [m for m in stored if m.kind != "turn"], {m.id: m for m in stored}

    _list("Distilled", [m for m in distilled if m.status == "active"])
    pairs = ((m.text, by_id[m.superseded_by].text) for m in distilled if m.superseded_by)
    terminal.table(("", "", ""), ((old, "→", new) for old, new in pairs), "Superseded")
    promoted = (m for m in distilled if m.tier == "semantic" and m.kind in ("note", "episode"))
    rows = ((m.type, m.references, m.uses, m.text) for m in promoted)
    terminal.table(("type", "references", "uses", "text"), rows, "Promoted to semantic")
    faded = [m for m in stored if m.status == "dormant"]
    _list(f"Faded: {swept.to_dormant} records are dormant, such as", faded[-3:])

    for query in STORY["questions"]:
        reply = client.recall(USER, query, limit=3, reinforce=False)
        terminal.scores(reply.memories, f"Recall: {query}")
    query = STORY["questions"][0]
    print(f"\nWhat the model is given for {query!r}:\n")
    print(client.recall(USER, query, limit=3, reinforce=False).context)
    print(
        "\nscore = tier × rel(evance) × (0.5 + 0.3 × imp(ortance) × str(ength) + 0.2 × rec(ency))"
    )


def run_demo(settings: Settings) -> None:
    print(
        "Starting a throwaway server. The first run fetches Redis and a 23 MB embedder.", flush=True
    )
    # The demo sweeps for itself, so that it can show what changed.
    settings = settings.model_copy(update={"sweep_interval_s": 86_400})
    with (
        tempfile.TemporaryDirectory(prefix="slowwave-demo-") as folder,
        server.embedded(Path(folder), settings) as running,
        Client(running.url, running.admin_key) as client,
    ):
        _show(client)
