"""Calls and prompt tokens for each LoCoMo turn, published one at a time, with the LLM distiller.

The model is scripted. It turns the longest turns into facts, so that later prompts carry a full
list of known memories. Prompts are counted with a real tokenizer, schema included.
"""

import json
import time
from pathlib import Path
from typing import Any

import tokenizers
import typer
from huggingface_hub import hf_hub_download

from bench import datasets
from bench.harness import own_server, row
from slowwave_worker.language.text import sentences
from tests.support.model import ScriptedModel, answer, item, known_in, turns_in


def _distil(request: Any) -> str:
    longest = sorted(turns_in(request), key=lambda turn: -len(turn[2]))[:4]
    said = ((n, who, max(sentences(text), key=len)) for n, who, text in longest)
    return answer(
        *(item(text, "recent activity", text[:30], turns=[n], subject=who) for n, who, text in said)
    )


def main(locomo: Path, tokenizer: str = "openai-community/gpt2") -> None:
    counter = tokenizers.Tokenizer.from_file(hf_hub_download(tokenizer, "tokenizer.json")).compile()
    histories = datasets.locomo(locomo)
    with ScriptedModel() as model, own_server(**model.environment) as (api, _):
        model.script = _distil
        for history in histories:
            for session, turns in history.sessions.items():
                for turn in turns:
                    api.post("turns", user_id=history.user, session_id=session, messages=[turn])
                    time.sleep(0.015)  # so that no backlog lets segments grow past their usual size
                api.post("flush", user_id=history.user)  # stands for the session going idle
    prompts = [
        "\n".join(
            [
                *(m["content"] for m in r["messages"]),
                json.dumps(r["response_format"], separators=",:"),
            ]
        )
        for r in model.requests
    ]
    turns = sum(len(history.times) for history in histories)
    row("turns a call", turns / len(prompts))
    row("prompt tokens a turn", sum(len(counter.encode(prompt).ids) for prompt in prompts) / turns)
    row("known memories a prompt", sum(len(known_in(r)) for r in model.requests) / len(prompts))


if __name__ == "__main__":
    typer.run(main)
