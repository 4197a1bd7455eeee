"""The distiller that asks a model, through any OpenAI-compatible server."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from slowwave_worker.distil.drafts import Drafts
from slowwave_worker.distil.model.check import checked
from slowwave_worker.distil.model.prompt import INSTRUCTIONS, Answer, transcript
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.errors import DistilError, ModelPaused, ModelUnavailable, UnusableReply

MOST_COMPLETION_TOKENS = 8000
LONGEST_RETRY_AFTER_S = 3600
OUT_OF_CREDIT = {"insufficient_quota", "billing_not_active"}
WRAPPED_JSON = re.compile(r"\s*(?:<think>.*?</think>)?[^{]*(\{.*\})", re.DOTALL)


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


class LlmDistiller:
    calls_a_model = True

    def __init__(
        self, client: openai.OpenAI, model: str, options: dict[str, Any], pause_s: float
    ) -> None:
        self.name = f"llm:{model}"
        self._client = client
        self._model = model
        self._pause_s = pause_s
        # Only OpenAI keeps completions, and other servers may refuse a field that they do not know.
        private = {"store": False} if client.base_url.host == "api.openai.com" else {}
        self._options = private | options

    def distil(self, turns: Sequence[Turn], known: Sequence[Statement]) -> Drafts:
        completion = self._ask(transcript(turns, known))
        choice, usage = completion.choices[0], completion.usage or _Usage()
        if choice.finish_reason == "length":
            raise UnusableReply("the model's reply was cut short")
        if not (found := WRAPPED_JSON.match(choice.message.content or "")):
            raise UnusableReply("the model's reply held no JSON")
        try:
            answer = Answer.model_validate_json(found[1])
        except ValidationError:
            raise UnusableReply("the model's reply broke the schema") from None
        return replace(checked(answer, turns, known), **usage.model_dump())

    def _ask(self, chat: str) -> _Completion:
        try:
            # The raw reply, because the SDK's own parsing gives up on a think block or a fence.
            reply = self._client.chat.completions.with_raw_response.parse(
                model=self._model,
                messages=[
                    {"role": "system", "content": INSTRUCTIONS},
                    {"role": "user", "content": chat},
                ],
                response_format=Answer,
                max_completion_tokens=MOST_COMPLETION_TOKENS,
                extra_body=self._options,
            )
            return _Completion.model_validate_json(reply.content)
        except ValidationError:
            raise UnusableReply("the model's reply was not a chat completion") from None
        except openai.APIStatusError as error:
            raise self._by_status(error) from None
        except openai.APIError as error:
            why = "timed out" if isinstance(error, openai.APITimeoutError) else "cannot be reached"
            raise ModelUnavailable(f"the model {why}") from None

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
