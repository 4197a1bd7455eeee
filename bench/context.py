"""Complete context: whether all of a question's evidence stands in `context`, and at what size."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import tokenizers
import typer
from huggingface_hub import hf_hub_download

from bench import datasets
from bench.datasets import History, Question
from bench.harness import Api, percentile, row, server

CAPS = (None, 1500, 500)  # `max_tokens`; the first is the default request
ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[nrt])")
SHARE_OF_TRIPLES, TRIPLES_OF_A_PASSAGE = 0.9, 60


@cache
def gpt2() -> Any:
    path = hf_hub_download("openai-community/gpt2", "tokenizer.json")
    return tokenizers.Tokenizer.from_file(path).compile()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", ESCAPE.sub(" ", text).casefold())


def _triples(words: list[str]) -> set[tuple[str, ...]]:
    return {tuple(words[n : n + 3]) for n in range(len(words) - 2)}


def is_complete(evidence: Iterable[str], context: str) -> bool:
    """Read from the text alone. A long turn may come as a passage, and a tiny one must be whole."""
    shown = _triples(_words(context))

    def stands(words: list[str]) -> bool:
        if not (own := _triples(words)):
            return " ".join(words) in " ".join(re.findall(r"\w+", context.casefold()))
        return len(own & shown) >= min(SHARE_OF_TRIPLES * len(own), TRIPLES_OF_A_PASSAGE)

    return all(stands(_words(turn)) for turn in evidence)


class Outcome(NamedTuple):
    complete: bool
    tokens: int
    needs_several: bool
    late: bool  # cut short by its deadline


def outcome(api: Api, history: History, question: Question, cap: int | None) -> Outcome:
    asked = {"query": question.text, "now": question.at} | ({"max_tokens": cap} if cap else {})
    reply = api.post("recall", user_id=history.user, reinforce=False, **asked)
    context = reply["context"]
    evidence = [
        turn["content"]
        for session, id in question.evidence
        for turn in history.sessions[session]
        if turn["id"] == id
    ]
    tokens = len(gpt2().encode(context).ids)
    return Outcome(is_complete(evidence, context), tokens, len(evidence) > 1, reply["partial"])


def draw(curves: dict[str, list[tuple[float, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        axes.plot(*zip(*points, strict=True), marker="o", label=name)
        axes.annotate("default", points[0], xytext=(-18, 7), textcoords="offset points")
    axes.set(xlabel="Mean GPT-2 tokens in context", ylabel="Questions with all their evidence")
    axes.set(xlim=(0, 2200), ylim=(0.4, 1.04))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def measure(api: Api, name: str, histories: list[History]) -> list[tuple[float, float]]:
    """Prints a row for each cap, and returns its mean size and completeness."""
    points = []
    for cap in CAPS:
        found = [outcome(api, h, question, cap) for h in histories for question in h.questions]
        sizes = [one.tokens for one in found]
        complete = mean(float(one.complete) for one in found)
        several = mean([float(one.complete) for one in found if one.needs_several] or [0.0])
        spread = (round(percentile(sizes, rank)) for rank in (10, 90, 100))
        late = sum(one.late for one in found)
        row(
            name, len(found), cap or "default", complete, several, round(mean(sizes)), *spread, late
        )
        points.append((mean(sizes), complete))
    return points


def main(
    locomo: Path | None = None,
    longmemeval: Path | None = None,
    data: Path | None = None,
    split: str = "held out",
    plot: Path | None = None,
) -> None:
    """With --data, the loaded store is kept there, and used again by later runs."""
    curves, sets = {}, datasets.named(locomo, longmemeval)
    if locomo:
        sets["LoCoMo as messages"] = [*map(datasets.as_messages, sets["LoCoMo"])]
    with server(data) as api:
        row("set", "questions", "max_tokens", "complete", "of several turns", "mean tokens",
            "p10", "p90", "most", "late")  # fmt: skip
        for name, histories in sets.items():
            chosen = [history for history in histories if history.split == split]
            api.load(chosen)
            curves[name] = measure(api, name, chosen)
    if plot:
        draw(curves, plot)


if __name__ == "__main__":
    typer.run(main)
