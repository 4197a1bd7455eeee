"""Calls and prompt tokens for each LoCoMo turn, published one at a time, with the LLM distiller.

The server's clock follows the conversations' dates, so daily work is done as often as it would be.
The model is scripted. It turns the longest turns into facts, so that later prompts carry full lists
of known memories and attributes. In one segment of ten it misquotes a constraint, which costs both
a second ask and the question on constraints. Every request is counted, schema included.
"""

import json
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import tokenizers
import typer
from huggingface_hub import hf_hub_download

from bench import datasets
from bench.harness import row
from slowwave_worker.language.text import sentences
from slowwave_worker.logs import configure_logging
from tests.support.model import ScriptedModel, answer, is_second_ask, item, turns_in
from tests.support.stack import running

FACTS_PER_SEGMENT = 4
SEGMENTS_PER_SECOND_ASK = 10
ATTRIBUTES = """hobby family work goal pet friend health travel music sport food project art reading
    school home volunteering mood plan game""".split()


def _distil(request: Any, calls: int) -> str:
    longest = sorted(turns_in(request), key=lambda turn: -len(turn[2]))[:FACTS_PER_SEGMENT]
    items = []
    for number, speaker, turn in longest:
        text = max(sentences(turn), key=len)
        attribute, value = ATTRIBUTES[len(text) % len(ATTRIBUTES)], " ".join(text.split()[-3:])
        items.append(item(text, attribute, value, turns=[number], subject=speaker))
    if is_second_ask(request):
        return answer(items[0] | {"kind": "medical"})
    if calls % SEGMENTS_PER_SECOND_ASK == 0:
        items[0] |= {"kind": "medical", "quote": "words that nobody said"}
    return answer(*items)


def _live_through(history: datasets.History, model: ScriptedModel) -> None:
    with tempfile.TemporaryDirectory() as data, running(Path(data), **model.environment) as stack:
        memory = stack.user(history.user)
        for session, turns in history.sessions.items():
            stack.clock.offset = turns[0]["at"] - datetime.now(UTC)
            for turn in turns:
                memory.publish(turn, session=session)
                while stack.client.status().unindexed:  # a backlog would make segments longer
                    time.sleep(0.01)
            stack.clock.offset += timedelta(hours=1)
            memory.flush()
        stack.clock.advance(days=2)
        memory.flush()


def main(locomo: Path, conversations: int = 10, tokenizer: str = "openai-community/gpt2") -> None:
    configure_logging("error")
    counter = tokenizers.Tokenizer.from_file(hf_hub_download(tokenizer, "tokenizer.json")).compile()
    histories = datasets.locomo(locomo)[:conversations]
    with ScriptedModel() as model:
        model.script = lambda request: _distil(request, len(model.requests))
        for history in histories:
            _live_through(history, model)

    def tokens(request: Any) -> int:
        schema = json.dumps(request["response_format"], separators=(",", ":"))
        prompt = "\n".join([*(message["content"] for message in request["messages"]), schema])
        return len(counter.encode(prompt).ids)

    turns = sum(len(history.times) for history in histories)
    requests = [*model.requests, *model.questions, *model.comparisons]
    row("turns", turns)
    row("turns a call", turns / len(requests))
    row("prompt tokens a turn", sum(map(tokens, requests)) / turns)
    row("calls that distil", sum(not is_second_ask(request) for request in model.requests))
    row("second asks", sum(map(is_second_ask, model.requests)))
    row("questions on constraints", len(model.questions))
    row("calls that reconcile", len(model.comparisons))


if __name__ == "__main__":
    typer.run(main)
