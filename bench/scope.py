"""What `where`, `include` and a space cost a recall, and how soon a batch can be recalled.

The two sides of each ratio take turns, so that other load falls on both alike.
"""

import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import typer

from bench import datasets
from bench.filler import LARGE_USER, NO_BEAT, fill, project_of
from bench.harness import Api, own_server, percentile, row, timed
from slowwave import limits
from slowwave_worker.bootstrap import open_embedded
from slowwave_worker.clients import make_encoder
from slowwave_worker.language.text import sentences
from slowwave_worker.settings import Settings
from tests.support.stack import QUICK

QUESTIONS, BATCHES, SMALL_USER = 150, 3, 2_000
NO_DEADLINE = {"SLOWWAVE_MODES": QUICK["SLOWWAVE_MODES"]}  # a recall cut short would look quick
SIZES = {f"{size}-{n}": size for size in (LARGE_USER, SMALL_USER) for n in range(4)}
LARGE, SMALL = list(SIZES)[:4], list(SIZES)[4:]


def questions(histories: Sequence[datasets.History]) -> list[tuple[str, str]]:
    """Those that one turn answers, each with that turn's text."""
    found = []
    for history in histories:
        said = {(s, t["id"]): t["content"] for s, turns in history.sessions.items() for t in turns}
        found += [
            (q.text, said[turn])
            for q in history.questions
            if len(q.evidence) == 1
            for turn in q.evidence
        ]
    return found[:: len(found) // QUESTIONS][:QUESTIONS]


def recall(api: Api, user: str, query: str, **scope: Any) -> list[dict[str, Any]]:
    return api.post("recall", user_id=user, query=query, reinforce=False, **scope)["memories"]


def compare(api: Api, title: str, user: str, asked: Sequence[tuple[str, dict[str, Any]]]) -> None:
    """`asked` has each query, with its scope."""
    times = [
        (timed(recall, api, user, q), timed(recall, api, user, q, **scope)) for q, scope in asked
    ]
    without, scoped = map(percentile, zip(*times, strict=True))
    row(title, without, scoped, scoped / without)


def filtering(api: Api, answered: Sequence[tuple[str, str]]) -> None:
    asked = [(query, {"where": {"project": project_of(text)}}) for query, text in answered]
    compare(api, "a filter that matches 1% of 20,000 records, p50 ms", LARGE[0], asked)
    unfiltered = filtered = strays = 0
    for (query, scope), (_, text) in zip(asked, answered, strict=True):
        unfiltered += any(m["text"] in text for m in recall(api, LARGE[0], query))
        found = recall(api, LARGE[0], query, **scope)
        filtered += any(m["text"] in text for m in found)
        strays += sum(m["metadata"] != scope["where"] for m in found)
    row("the answering turn is in `memories`", unfiltered / len(asked), filtered / len(asked), "")
    row("results that do not match the filter", "", strays, "")


def batches(api: Api, histories: Sequence[datasets.History]) -> None:
    """Short sentences, which embed quickest. One in five names an attribute of its own."""
    turns = (t["content"] for h in histories for session in h.sessions.values() for t in session)
    texts = iter(dict.fromkeys(s for turn in turns for s in sentences(turn) if 30 <= len(s) <= 100))
    encoder, embedding_ms, batch_ms = make_encoder(Settings()), 0.0, 0.0
    encoder.passages(["The model is loaded by this."])

    def write(batch: list[str]) -> None:
        memories = [
            {"id": text, "text": text}
            | ({} if n % 5 else {"attribute": text[:60], "value": text[-20:]})
            for n, text in enumerate(batch)
        ]
        api.client.remember_many("batched", memories)
        if batch[-1] not in [m.text for m in api.client.recall("batched", batch[-1]).memories]:
            raise RuntimeError("the batch's last memory was not recalled")

    for _ in range(BATCHES):
        batch = list(islice(texts, limits.BATCH))
        embedding_ms += timed(encoder.passages, batch)
        batch_ms += timed(write, batch)
    embedded, written = (BATCHES * limits.BATCH * 1000 / ms for ms in (embedding_ms, batch_ms))
    row(
        "embedded; and written in batches of 1,000, a second", embedded, written, written / embedded
    )


def main(locomo: Path) -> None:
    histories = datasets.locomo(locomo)
    answered = questions(histories)
    with tempfile.TemporaryDirectory() as scratch:
        with open_embedded(data := Path(scratch) / "data", Settings()) as services:
            fill(services, histories, SIZES)
        with own_server(data, **NO_BEAT, **NO_DEADLINE) as (api, _):
            row("", "without", "with", "ratio")
            filtering(api, answered)
            for title, user, scope in [
                ("2,000 records, and three includes of 2,000", SMALL[0], {"include": SMALL[1:]}),
                ("20,000 records, and three includes of 2,000", LARGE[0], {"include": SMALL[1:]}),
                ("20,000 records, and three includes of 20,000", LARGE[0], {"include": LARGE[1:]}),
                ("20,000 records, seen from a space", LARGE[0], {"space": "work"}),
            ]:
                compare(api, f"{title}, p50 ms", user, [(query, scope) for query, _ in answered])
            batches(api, histories)


if __name__ == "__main__":
    typer.run(main)
