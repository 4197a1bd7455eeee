"""How long each view of the console takes to open, for a large user in a large tenant.

The store is written directly, from a few hundred distinct texts, so that it is quick to fill.
"""

import os
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice, product
from pathlib import Path
from urllib.parse import urlencode

import typer
from playwright.sync_api import Page

from bench.filler import NO_BEAT, session_of
from bench.harness import own_server, percentile, row
from bench.made_up import QUERY, SAID, STUFF, THINGS
from slowwave_worker.bootstrap import open_embedded
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import UserSummary
from slowwave_worker.settings import Settings
from slowwave_worker.storage.qdrant.repository import Changes
from tests.support.browser import chromium

USUAL_SESSION, STATEMENTS, RUNS = 20, 200, 5
FILTERED = "Memories, filtered to none"
MAY_BE_EMPTY = {"Health", FILTERED}
TEXTS = [form.format(stuff, thing, 7, "oak") for form, stuff, thing in product(SAID, STUFF, THINGS)]
# From the change of address, or the start of a reload, until a frame has nothing left loading.
MS_UNTIL_DRAWN = """async (fragment) => {
    const start = fragment ? performance.now() : 0;
    if (fragment) {
        location.hash = fragment;
        await new Promise((changed) => addEventListener("hashchange", changed, { once: true }));
    }
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector("h1") || document.querySelector(".loading"));
    await new Promise(setTimeout);
    return performance.now() - start;
}"""


def large_user(user_id: str, turns: int, session_turns: int) -> list[Record]:
    owner, texts, now = Owner("default", user_id), cycle(TEXTS), datetime.now(UTC)
    said: list[Turn] = []
    for n in range(turns // session_turns):
        at = now - timedelta(minutes=(n + 1) * session_turns)
        said += session_of(owner, f"s{n}", list(islice(texts, session_turns)), at)
    facts = [
        Statement(
            **owner._asdict(), id=new_id(), kind="fact", tier="semantic", text=turn.text,
            at=turn.at, sources=turn.sources, attribute=THINGS[n % len(THINGS)], value=f"lot {n}",
        )
        for n, turn in enumerate(said[:: turns // STATEMENTS])
    ]  # fmt: skip
    return [*said, *facts]


def small_users(users: int) -> Iterator[list[Turn]]:
    for n in range(users):
        yield session_of(Owner("default", f"user-{n:05}"), "s", TEXTS[:1], datetime.now(UTC))


def fill(data: Path, records_by_user: list[list[Record]]) -> None:
    with open_embedded(data, Settings()) as services:
        passages = services.encoder.passages(TEXTS)
        for records in records_by_user:
            owner = records[0].owner
            written = [(record, passages[record.text]) for record in records]
            changes = Changes(UserSummary(*owner).including(records), written)
            services.store.of(owner.key).apply(changes, 1)
        with services.redis.database.transaction() as transaction:
            services.redis.users.add(transaction, [each[0].owner for each in records_by_user])
        services.store.sync()


def where_said(fact: Record) -> dict[str, str]:
    [source] = fact.sources
    return {"user": fact.user_id, "session": source.session_id, "turn": source.message_id}


def places(fact: Record, endless_fact: Record, users: int) -> dict[str, dict[str, str]]:
    user = {"user": fact.user_id}
    return {
        "Users": {"view": "users"},
        "Users, searched for the last": {"search": f"{users - 1:05}"},
        "Sessions": user,
        "A conversation": where_said(fact),
        "Sessions, where one holds every turn": {"user": endless_fact.user_id},
        "That conversation, in its middle": where_said(endless_fact),
        "Recall": user | {"view": "recall", "query": QUERY},
        "Profile": user | {"view": "profile"},
        "Graph": user | {"view": "graph"},
        "Memories": user | {"view": "memories"},
        FILTERED: user | {"view": "memories", "status": "superseded"},
        "A memory, over the profile": user | {"view": "profile", "memory": fact.id},
        "Privacy": user | {"view": "privacy"},
        "Health": {"view": "health"},
        "Keys": {"view": "keys"},
        "Extraction": {"view": "extraction"},
    }


def open_and_reload(page: Page, place: dict[str, str]) -> tuple[float, float]:
    elsewhere = "keys" if place.get("view") == "extraction" else "extraction"
    page.evaluate(MS_UNTIL_DRAWN, f"tenant=default&view={elsewhere}")
    opened = page.evaluate(MS_UNTIL_DRAWN, urlencode(place))
    page.reload(wait_until="commit")
    return opened, page.evaluate(MS_UNTIL_DRAWN, None)


def main(turns: int = 20_000, users: int = 10_000) -> None:
    large, endless = large_user("large", turns, USUAL_SESSION), large_user("endless", turns, turns)
    with tempfile.TemporaryDirectory() as scratch:
        fill(data := Path(scratch) / "data", [large, endless, *small_users(users)])
        with own_server(data, **NO_BEAT) as (api, _), chromium() as browser:
            api.client.create_key()
            page = browser.new_page()
            page.goto(api.url + api.client.sign_in().path)
            row("ms", "Opened: median", "slowest", "Reloaded: median")
            for name, place in places(large[-1], endless[-STATEMENTS // 2], users).items():
                runs = [open_and_reload(page, place) for _ in range(RUNS)]
                wrong = "[role=alert]" if name in MAY_BE_EMPTY else "[role=alert], .empty"
                if messages := page.locator(wrong).all_inner_texts():
                    raise RuntimeError(name, messages)
                opened, reloaded = zip(*runs, strict=True)
                row(name, *map(round, (percentile(opened), max(opened), percentile(reloaded))))
    row("load average", f"{os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    typer.run(main)
