"""Evidence recall@10 on LoCoMo and LongMemEval, through the public API."""

import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import typer

from bench import datasets
from bench.datasets import History, Question, TurnId
from bench.harness import Api, percentile, row, server

SOURCES_COUNTED = 3
TURNS = {"kinds": ["turn"]}


class Answer(NamedTuple):
    history: History
    question: Question
    memories: list[Any]
    ms: float

    @property
    def found(self) -> list[TurnId]:
        """A note or profile entry counts for up to three source turns, and an episode for none."""
        counted = (m["sources"][:SOURCES_COUNTED] for m in self.memories if m["kind"] != "episode")
        return [(source["session_id"], source["id"]) for sources in counted for source in sources]

    @property
    def recall(self) -> float:
        return len(self.question.evidence & set(self.found)) / len(self.question.evidence)


def ask(
    api: Api, histories: list[History], *, at_once: bool = False, **options: Any
) -> list[Answer]:
    answers = []
    for history in histories:
        last = max(history.times.values())
        for question in history.questions:
            body = {"query": question.text, "now": last if at_once else question.at, **options}
            start = time.perf_counter()
            reply = api.post("recall", user_id=history.user, limit=10, reinforce=False, **body)
            answers.append(
                Answer(history, question, reply["memories"], (time.perf_counter() - start) * 1000)
            )
    return answers


def newest_first(answers: list[Answer]) -> str:
    """Of the updates with evidence from several days, in how many the newest outranks the rest."""
    outcomes = []
    for answer in answers:
        times = (
            {turn: answer.history.times[turn] for turn in answer.question.evidence}
            if answer.question.is_update
            else {}
        )
        if len(set(times.values())) > 1:
            first = next((turn for turn in answer.found if turn in times), None)
            outcomes.append(first is not None and times[first] == max(times.values()))
    return f"{sum(outcomes)} of {len(outcomes)}" if outcomes else ""


def main(
    locomo: Path | None = None, longmemeval: Path | None = None, data: Path | None = None
) -> None:
    """With --data, the loaded store is kept there, and used again by later runs."""
    runs: dict[str, dict[str, Any]] = {
        "default": TURNS,
        "execution": TURNS | {"mode": "execution"},
        "planning": TURNS | {"mode": "planning"},
        "relevance alone": TURNS | {"scoring": "relevance"},
        "straight after": TURNS | {"at_once": True},
        "all kinds": {},
    }
    with server(data) as api:
        row("set", "run", "held out", "fit", "all", "p50 ms", "newest first", "distilled results")
        for name, histories in datasets.named(locomo, longmemeval).items():
            api.load(histories)
            for run, options in runs.items():
                answers, by_split = ask(api, histories, **options), defaultdict(list)
                for answer in answers:
                    by_split[answer.history.split].append(answer.recall)
                kinds = Counter(m["kind"] == "turn" for answer in answers for m in answer.memories)
                row(
                    name,
                    run,
                    *(mean(by_split[split] or [0.0]) for split in ("held out", "fit")),
                    mean(answer.recall for answer in answers),
                    f"{percentile(answer.ms for answer in answers):.1f}",
                    newest_first(answers),
                    f"{kinds[False] / kinds.total():.1%}",
                )


if __name__ == "__main__":
    typer.run(main)
