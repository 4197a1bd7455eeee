"""What an embedder is, and the usual one: an ONNX model in this process."""

import hashlib
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import onnxruntime
import structlog
import tokenizers
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray

from slowwave_worker.errors import Misconfigured
from slowwave_worker.language.text import STOP_WORDS
from slowwave_worker.settings import ENGLISH_EMBEDDER, Settings

log = structlog.get_logger()
Floats = NDArray[np.float32]

MAX_TOKENS = 256
FEW = 8
# For a value of SLOWWAVE_EMBEDDER, the model on the hub and its 8-bit ONNX file.
KNOWN_EMBEDDERS = {
    ENGLISH_EMBEDDER: (ENGLISH_EMBEDDER, "onnx/model_quantized.onnx"),
    "multilingual": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "onnx/model_quint8_avx2.onnx",
    ),
}


class Embedding(NamedTuple):
    vector: Floats  # of length one
    words: Floats | None  # a vector for each token that carries meaning, where the model gives them


class Embedder(Protocol):
    name: str
    identity: str  # equal only for embedders whose vectors can be mixed

    def embed(self, texts: Sequence[str]) -> list[Embedding]: ...

    def count_words(self, text: str) -> int:
        """How many `words` its embedding would have. The model is not run."""


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True))
    if not np.isfinite(lengths).all():
        raise ValueError("the embedder returned a vector that is not finite")
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def model_files(settings: Settings) -> tuple[Path, Path]:
    """The ONNX file and its tokenizer: from a folder, the hub's local cache, or the hub."""
    model, usual = KNOWN_EMBEDDERS.get(settings.embedder, (settings.embedder, "onnx/model.onnx"))
    onnx = settings.embedder_file or usual

    def find(name: str) -> Path:
        if Path(model).is_dir():
            return (Path(model) / name).resolve(strict=True)
        if isinstance(cached := try_to_load_from_cache(model, name), str):
            return Path(cached)
        log.info("embedder_downloading", model=model, file=name)
        return Path(hf_hub_download(model, name))

    try:
        return find(str(onnx)), find("tokenizer.json")
    except Exception as error:
        raise Misconfigured(
            f"cannot get {onnx} and tokenizer.json of the embedder {model} "
            f"({type(error).__name__}). SLOWWAVE_EMBEDDER is `multilingual`, a folder or a "
            "model on huggingface.co, and SLOWWAVE_EMBEDDER_FILE the ONNX file in it."
        ) from error


def _give_way() -> None:
    """Let requests have the cores before batches do. Only Linux has a priority for each thread."""
    if sys.platform == "linux":
        os.nice(5)


def _session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxEmbedder:
    def __init__(self, settings: Settings) -> None:
        model, vocabulary = model_files(settings)
        onnxruntime.disable_telemetry_events()
        self._pool = ThreadPoolExecutor(settings.embedder_threads, "embed", _give_way)
        self._session = _session(model, threads=1)
        threads = settings.embedder_threads  # a second session is a second copy of the weights
        self._on_all_threads = _session(model, threads) if threads > 1 else self._session
        self._all_threads = threading.Lock()
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._pooling = settings.embedder_pooling

        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._meaningful = np.zeros(self._tokenizer.get_vocab_size(), bool)
        for token, number in self._tokenizer.get_vocab().items():
            word = token.lstrip("#▁Ġ").lower()
            is_word = word.isalnum() and (len(word) > 1 or not "a" <= word <= "z")
            self._meaningful[number] = is_word and word not in STOP_WORDS

        self.name = settings.embedder
        with model.open("rb") as weights:
            self.identity = f"{hashlib.file_digest(weights, 'sha256').hexdigest()} {self._pooling}"

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        # One text to a run: on a CPU a batch is no faster, and a quantised model's result
        # would depend on the others in its batch.
        if len(texts) > FEW:
            return list(self._pool.map(partial(self._embed, self._session), texts))
        # Someone is waiting for so few. They do not queue behind an import, and if no one else
        # is waiting each is spread over the cores, which is sooner done but more work in all.
        if not self._all_threads.acquire(blocking=False):
            return [self._embed(self._session, text) for text in texts]
        try:
            return [self._embed(self._on_all_threads, text) for text in texts]
        finally:
            self._all_threads.release()

    def count_words(self, text: str) -> int:
        return int(self._meaningful[self._token_ids(text)].sum())

    def _token_ids(self, text: str) -> NDArray[np.int64]:
        return np.array([self._tokenizer.encode(text[: 16 * MAX_TOKENS]).ids], np.int64)

    def _embed(self, session: onnxruntime.InferenceSession, text: str) -> Embedding:
        ids = self._token_ids(text)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        tokens = session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        if tokens.ndim == 1:
            return Embedding(unit(tokens), None)
        pooled = tokens[0] if self._pooling == "cls" else tokens.sum(axis=0)
        return Embedding(unit(pooled), tokens[self._meaningful[ids[0]]])
