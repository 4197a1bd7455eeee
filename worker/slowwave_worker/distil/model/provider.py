"""One call to a model, through any OpenAI-compatible server."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import openai
from pydantic import BaseModel, Field, ValidationError

from slowwave_worker.errors import DistilError, ModelPaused, ModelUnavailable, UnusableReply

LONGEST_RETRY_AFTER_S = 3600
OUT_OF_CREDIT = {"insufficient_quota", "billing_not_active"}

Message = Mapping[str, str]  # a `role` and its `content`


class Reply(NamedTuple):
    text: str
    cut_short: bool
    prompt_tokens: int
    completion_tokens: int


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def _retry_after(error: openai.APIStatusError) -> float | None:
    given = error.response.headers.get("retry-after", "")
    with suppress(ValueError):
        is_date = given[:1].isalpha()
        seconds = (
            parsedate_to_datetime(given).timestamp() - time.time() if is_date else float(given)
        )
        return min(max(seconds, 0), LONGEST_RETRY_AFTER_S)
    return None


class Provider:
    def __init__(
        self, client: openai.OpenAI, model: str, options: dict[str, Any], pause_s: float
    ) -> None:
        self.model = model
        self._client = client
        self._pause_s = pause_s
        # Only OpenAI keeps completions, and other servers may refuse a field that they do not know.
        private = {"store": False} if client.base_url.host == "api.openai.com" else {}
        self._options = private | options

    def ask(self, messages: Sequence[Message], schema: Mapping[str, Any], budget: int) -> Reply:
        """Ask for JSON in a strict-mode schema, of up to `budget` tokens. Raises `DistilError`.

        Not every server enforces a schema, so the reply's text may be anything.
        """
        form = {"name": "answer", "strict": True, "schema": schema}
        request = {
            "model": self.model,
            "messages": messages,
            "response_format": {"type": "json_schema", "json_schema": form},
            "max_completion_tokens": budget,
        }
        try:
            body = self._client.post("/chat/completions", body=request | self._options, cast_to=str)
            completion = _Completion.model_validate_json(body)
        except ValidationError:
            raise UnusableReply("the model's reply was not a chat completion") from None
        except openai.APIStatusError as error:
            raise self._by_status(error) from None
        except openai.APIError as error:
            why = "timed out" if isinstance(error, openai.APITimeoutError) else "cannot be reached"
            raise ModelUnavailable(f"the model {why}") from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        return Reply(
            choice.message.content or "", choice.finish_reason == "length", **usage.model_dump()
        )

    def _by_status(self, error: openai.APIStatusError) -> DistilError:
        """Only the status is passed on: a provider's message may quote the prompt."""
        status, wait = error.status_code, _retry_after(error)
        if status in (401, 403):
            return ModelPaused(f"the provider refused OPENAI_API_KEY ({status})", self._pause_s)
        if status == 402 or OUT_OF_CREDIT & {str(error.type), str(error.code)}:
            return ModelPaused("the provider's quota is spent", self._pause_s)
        if status == 429 or wait is not None:
            return ModelPaused(f"the provider is throttling ({status})", wait)
        if status >= 500 or status in (408, 409):
            return ModelUnavailable(f"the model answered {status}")
        hint = ": check SLOWWAVE_LLM_MODEL and OPENAI_BASE_URL" if status == 404 else ""
        return UnusableReply(f"the model answered {status}{hint}")
