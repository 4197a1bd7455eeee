"""Slowwave beside plain Mem0, in one run and with the same embedder.

Both take LoCoMo's last five conversations and their questions; then a few of LongMemEval's
histories, and the chat turns that follow them.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean
from typing import Any

import typer
from matplotlib.figure import Figure

from bench import chats, datasets
from bench.datasets import History
from bench.harness import Api, own_server, percentile, row, timed
from bench.recall import TURNS, ask
from slowwave_worker.encoders.embedders import OnnxEmbedder, model_files
from slowwave_worker.settings import Settings

HERE = Path(__file__).parent
MEM0 = HERE.parent / ".venv-mem0"
Point = tuple[float, float]


def mem0(*stages: tuple[list[History], list[chats.Request]]) -> list[Any]:
    """For each stage: its rate of ingest, and each query's milliseconds and results."""
    if not (MEM0 / "ready").exists():
        uv = [sys.executable, "-m", "uv"]
        subprocess.run([*uv, "venv", "-q", "--clear", "-p", sys.executable, MEM0], check=True)
        subprocess.run(
            [*uv, "pip", "install", "-q", "-p", MEM0, "-r", HERE / "mem0-requirements.txt"],
            check=True,
        )
        (MEM0 / "ready").touch()
    job = {
        "embedder": (*model_files(Settings()), Settings().embedder_threads),
        "stages": [
            {
                "sessions": [(h.user, *each) for h in histories for each in h.sessions.items()],
                "queries": [(request["user_id"], request["query"]) for request in requests],
            }
            for histories, requests in stages
        ],
    }
    command = [MEM0 / "bin/python", "-P", HERE / "mem0_side.py"]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(job, default=str), text=True)
    )


def point_of(answers: list[Any], histories: list[History]) -> Point:
    questions = (question for history in histories for question in history.questions)
    recalls = [
        len(question.evidence & set(map(tuple, found))) / len(question.evidence)
        for question, (_, found) in zip(questions, answers, strict=True)
    ]
    return percentile(ms for ms, _ in answers), mean(recalls)


def ingest_rate(api: Api, histories: list[History]) -> float:
    """Turns a second, from the first publish until the last turn can be recalled."""
    start = time.perf_counter()
    for history in histories:
        for session, turns in history.sessions.items():
            api.post("turns", user_id=history.user, session_id=session, messages=turns)
    while api.client.status().unindexed:
        time.sleep(0.05)
    return sum(len(history.times) for history in histories) / (time.perf_counter() - start)


def draw(points: dict[str, Point], path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for n, (name, point) in enumerate(points.items()):
        axes.scatter(*point, s=70, color="#4f46e5" if n else "#64748b", zorder=2)
        axes.annotate(name, point, xytext=(9, (-3, -12, 3)[n]), textcoords="offset points")
    axes.set(xlabel="Median latency (ms)", ylabel="Recall@10, LoCoMo, last five", ylim=(0.3, 1))
    axes.set_xlim(0, 1.3 * max(ms for ms, _ in points.values()))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.savefig(path, dpi=130)


def embedder_rate(histories: list[History], threads: int) -> float:
    texts = [turn["content"] for h in histories for turns in h.sessions.values() for turn in turns]
    return len(texts) / timed(OnnxEmbedder(Settings(embedder_threads=threads)).embed, texts) * 1000


def compare(name: str, api: Api, requests: list[chats.Request], theirs: list[Any]) -> None:
    ours = percentile(timed(api.post, "recall", **request) for request in requests)
    mem0_ms = percentile(ms for ms, _ in theirs)
    row(name, len(requests), f"{ours:.1f} ms", f"Mem0 {mem0_ms:.1f} ms", mem0_ms / ours)


def main(locomo: Path, longmemeval: Path, plot: Path | None = None) -> None:
    histories = [history for history in datasets.locomo(locomo) if history.split != "fit"]
    questions, (earlier, turns) = chats.questions(histories), chats.live(longmemeval)
    on_questions, on_turns = mem0((histories, questions), (earlier, turns))
    points = {"Mem0, plain": point_of(on_questions["answers"], histories)}
    rates = {
        "Mem0, plain": on_questions["rate"],
        "the embedder alone": embedder_rate(histories, Settings().embedder_threads),
    }
    with own_server() as (api, _):
        rates["Slowwave"] = ingest_rate(api, histories)
        api.settle()
        for mode in ("execution", "planning"):
            answers = ask(api, histories, mode=mode, **TURNS)
            points[f"Slowwave, {mode}"] = (
                percentile(a.ms for a in answers),
                mean(a.recall for a in answers),
            )
        compare("default recall: questions", api, questions, on_questions["answers"])
        api.load(earlier)
        compare("default recall: chat turns", api, turns, on_turns["answers"])
    for name, (ms, recall) in points.items():
        row(name, recall, f"{ms:.1f} ms")
    for name, rate in rates.items():
        row(name, f"{rate:.0f} turns a second")
    if plot:
        draw(points, plot)


if __name__ == "__main__":
    typer.run(main)
