"""Dense vectors from an OpenAI-compatible embeddings endpoint."""

from collections.abc import Sequence

import numpy as np
import openai
from pydantic import BaseModel, ValidationError

from slowwave_worker.encoders.embedders import Embedding, unit
from slowwave_worker.errors import Unavailable

INPUTS_PER_REQUEST = 128
INPUT_CHARS = 2000
SHORT_ENOUGH_CHARS = 100  # for any model
MAY_BE_TOO_MUCH = (400, 413, 422)
ADVICE = {
    401: "check SLOWWAVE_EMBEDDER_API_KEY",
    403: "check SLOWWAVE_EMBEDDER_API_KEY",
    404: "check SLOWWAVE_EMBEDDER and SLOWWAVE_EMBEDDER_URL",
    400: "check SLOWWAVE_EMBEDDER and SLOWWAVE_EMBEDDER_API_KEY",
}


class _Vector(BaseModel):
    embedding: list[float]
    index: int | None = None  # Gemini leaves out a zero


class _Vectors(BaseModel):
    data: list[_Vector]


class RemoteEmbedder:
    def __init__(self, client: openai.OpenAI, model: str) -> None:
        self._client = client
        self._batch_size = INPUTS_PER_REQUEST
        self.name = self.identity = model

    def count_words(self, text: str) -> int:
        return 0

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        """Endpoints limit both the number of inputs and their length, and each in its own words.

        So a refused batch is halved, and a text that is refused alone is embedded by its start.
        """
        inputs = [text[:INPUT_CHARS].strip() or "." for text in texts]
        embeddings: list[Embedding] = []
        size, was_a_text_too_long = self._batch_size, False
        while batch := inputs[len(embeddings) : len(embeddings) + size]:
            try:
                embeddings += self._request(batch)
            except openai.APIStatusError as error:
                status, first = error.status_code, batch[0]
                if status in MAY_BE_TOO_MUCH and len(batch) > 1:
                    size = (len(batch) + 1) // 2
                elif status in MAY_BE_TOO_MUCH and len(first) > SHORT_ENOUGH_CHARS:
                    inputs[len(embeddings)] = first[: len(first) // 2]
                    size, was_a_text_too_long = self._batch_size, True
                else:  # its message may quote an input
                    advice = ADVICE.get(status, "try again later")
                    raise Unavailable("the embedder", f"answered {status}: {advice}") from None
        if not was_a_text_too_long:
            self._batch_size = size
        return embeddings

    def _request(self, batch: list[str]) -> list[Embedding]:
        request = {"model": self.name, "input": batch}
        try:
            body = self._client.post("/embeddings", body=request, cast_to=str)
            vectors = _Vectors.model_validate_json(body).data
        except openai.APIConnectionError, ValidationError:
            raise Unavailable(
                "the embedder", "gave no vectors: check SLOWWAVE_EMBEDDER_URL"
            ) from None
        if len(vectors) != len(batch):
            raise Unavailable("the embedder", "returned too few vectors")
        vectors.sort(key=lambda vector: vector.index or 0)
        return [Embedding(unit(np.array(v.embedding, np.float32)), None) for v in vectors]
