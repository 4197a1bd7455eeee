"""Plain Mem0, in process. `bench.peer` runs this in Mem0's own environment, with a job on stdin."""

import json
import os
import sys
import tempfile
import time
from typing import Any

import numpy as np
import onnxruntime
import tokenizers

NOWHERE = {"api_key": "none", "openai_base_url": "http://127.0.0.1:9/v1"}


class SameEmbedder:
    """The same ONNX file as Slowwave's, with each text spread over as many threads."""

    def __init__(self, model: str, vocabulary: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options)
        tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(256)
        self._tokenizer = tokenizer.compile()

    def embed(self, text: str, *_: Any) -> list[float]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = self._session.run(None, feed)[0][0].mean(axis=0)
        return (vector / np.linalg.norm(vector)).tolist()

    def embed_batch(self, texts: list[str], *_: Any) -> list[list[float]]:
        return [self.embed(text) for text in texts]


def measure(memory: Any, sessions: list[Any], queries: list[Any]) -> dict[str, Any]:
    turn_of, start = {}, time.perf_counter()
    for user, session, turns in sessions:
        messages = [{"role": "user", "content": _with_speaker(turn)} for turn in turns]
        added = memory.add(messages, user_id=user, infer=False)["results"]
        turn_of |= {m["id"]: (session, t["id"]) for m, t in zip(added, turns, strict=True)}
    rate, answers = len(turn_of) / (time.perf_counter() - start), []
    for user, query in queries:
        start = time.perf_counter()
        found = memory.search(query, filters={"user_id": user}, top_k=10)["results"]
        answers.append(((time.perf_counter() - start) * 1000, [turn_of[m["id"]] for m in found]))
    return {"rate": rate, "answers": answers}


def _with_speaker(turn: dict[str, Any]) -> str:
    return f"{turn.get('name') or turn['role']}: {turn['content']}"


def main(folder: str) -> None:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
    from mem0 import Memory

    job = json.load(sys.stdin)
    store = {"path": f"{folder}/qdrant", "embedding_model_dims": 384, "on_disk": True}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": f"{folder}/history.db",
            "llm": {"provider": "openai", "config": NOWHERE},
            "embedder": {"provider": "openai", "config": NOWHERE},
        }
    )
    memory.embedding_model = SameEmbedder(*job["embedder"])

    json.dump([measure(memory, **stage) for stage in job["stages"]], sys.stdout)
    memory.vector_store.client.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
