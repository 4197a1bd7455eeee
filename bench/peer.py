"""Slowwave beside plain Mem0, in one run: the last five LoCoMo conversations, the same embedder."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean

import typer
from matplotlib.figure import Figure

from bench import datasets
from bench.harness import Api, own_server, percentile, row, timed
from bench.recall import TURNS, ask
from slowwave_worker.encoders.embedders import OnnxEmbedder, model_files
from slowwave_worker.settings import Settings

HERE = Path(__file__).parent
MEM0 = HERE.parent / ".venv-mem0"
Point = tuple[float, float]


def mem0(histories: list[datasets.History]) -> tuple[Point, float]:
    if not (MEM0 / "ready").exists():
        uv = [sys.executable, "-m", "uv"]
        subprocess.run([*uv, "venv", "-q", "--clear", "-p", sys.executable, MEM0], check=True)
        subprocess.run(
            [*uv, "pip", "install", "-q", "-p", MEM0, "-r", HERE / "mem0-requirements.txt"],
            check=True,
        )
        (MEM0 / "ready").touch()
    questions = [
        (history.user, question) for history in histories for question in history.questions
    ]
    job = {
        "embedder": model_files(Settings()),
        "sessions": [(h.user, *session) for h in histories for session in h.sessions.items()],
        "questions": [(user, question.text) for user, question in questions],
    }
    command = [MEM0 / "bin/python", "-P", HERE / "mem0_side.py"]
    result = json.loads(
        subprocess.check_output(command, input=json.dumps(job, default=str), text=True)
    )
    recalls = [
        len(question.evidence & set(map(tuple, found))) / len(question.evidence)
        for (_, question), (_, found) in zip(questions, result["answers"], strict=True)
    ]
    return (percentile(ms for ms, _ in result["answers"]), mean(recalls)), result["rate"]


def ingest_rate(api: Api, histories: list[datasets.History]) -> float:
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


def main(locomo: Path, plot: Path | None = None, first: int = 6, last: int = 10) -> None:
    histories = datasets.locomo(locomo)[first - 1 : last]
    texts = [turn["content"] for h in histories for turns in h.sessions.values() for turn in turns]
    points, rates = {}, {}
    for threads in (1, Settings().embedder_threads):
        embed = OnnxEmbedder(Settings(embedder_threads=threads)).embed
        rates[f"the embedder alone, threads: {threads}"] = len(texts) / timed(embed, texts) * 1000
    points["Mem0, plain"], rates["Mem0, plain"] = mem0(histories)
    with own_server(SLOWWAVE_EMBEDDER_THREADS="1", SLOWWAVE_INDEX_CONCURRENCY="1") as (api, _):
        rates["Slowwave, one embedding thread"] = ingest_rate(api, histories)
    with own_server() as (api, _):
        rates["Slowwave"] = ingest_rate(api, histories)
        api.settle()
        for mode in ("execution", "planning"):
            answers = ask(api, histories, mode=mode, **TURNS)
            points[f"Slowwave, {mode}"] = (
                percentile(a.ms for a in answers),
                mean(a.recall for a in answers),
            )
    for name, (ms, recall) in points.items():
        row(name, recall, f"{ms:.1f} ms")
    for name, rate in rates.items():
        row(name, f"{rate:.0f} turns a second")
    if plot:
        draw(points, plot)


if __name__ == "__main__":
    typer.run(main)
