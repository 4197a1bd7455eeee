"""A chat completion, in the shapes that providers give it."""

import re
from typing import Self

from pydantic import BaseModel, ValidationError

from slowwave_worker.distil.model.refusal import Refusal
from slowwave_worker.errors import ModelUnavailable

CUT_SHORT = ("length", "model_length")
BROKE_OFF = ("error", "insufficient_system_resource")
BAD_GATEWAY = 502
THOUGHT = re.compile(r"\s*<think>\s*[^<\s]")


class _Error(BaseModel):
    code: int | str | None = None
    failed_generation: str | None = None


class _Block(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Block] | None = None
    refusal: str | None = None
    reasoning: object = None
    reasoning_content: object = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    error: _Error | None = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class Completion(BaseModel):
    choices: list[_Choice] = []
    usage: _Usage | None = None
    error: _Error | None = None

    @classmethod
    def read(cls, status: int, body: str, retry_after: str) -> Self:
        """Raises `Refusal` for an error, which OpenRouter may send with a status of 200."""
        try:
            completion = cls.model_validate_json(body)
        except ValidationError:
            completion = cls()
        error = completion.error or next((choice.error for choice in completion.choices), None)
        if error and error.code == "json_validate_failed":
            return cls._of_failed_generation(error.failed_generation or "")
        if status >= 300:
            raise Refusal(status, body, retry_after)
        if error:
            raise Refusal(error.code if isinstance(error.code, int) else BAD_GATEWAY, body)
        if not completion.choices:
            raise ModelUnavailable("the reply was not a chat completion: check OPENAI_BASE_URL")
        if completion.choices[0].finish_reason in BROKE_OFF:
            raise ModelUnavailable("the model broke off its reply")
        return completion

    @classmethod
    def _of_failed_generation(cls, written: str) -> Self:
        """Groq sends imperfect JSON as an error. It may still be mended."""
        if "{" in written:
            return cls(choices=[_Choice(message=_Message(content=written))])
        return cls(choices=[_Choice(finish_reason="length")])

    @property
    def text(self) -> str:
        content = self.choices[0].message.content or ""
        if isinstance(content, str):
            return content
        return "".join(block.text for block in content if block.type == "text")

    @property
    def is_cut_short(self) -> bool:
        return self.choices[0].finish_reason in CUT_SHORT

    @property
    def is_withheld(self) -> bool:
        choice = self.choices[0]
        return bool(choice.message.refusal) or "content_filter" in (choice.finish_reason or "")

    @property
    def prompt_tokens(self) -> int:
        return (self.usage or _Usage()).prompt_tokens or 0

    @property
    def completion_tokens(self) -> int:
        """With the model's thinking, which Gemini counts only in the total."""
        usage = self.usage or _Usage()
        return max(usage.completion_tokens or 0, (usage.total_tokens or 0) - self.prompt_tokens)

    @property
    def shows_thinking(self) -> bool:
        message, usage = self.choices[0].message, self.usage or _Usage()
        blocks = message.content if isinstance(message.content, list) else []
        return bool(
            message.reasoning
            or message.reasoning_content
            or any(block.type == "thinking" for block in blocks)
            or THOUGHT.match(self.text)
            or (usage.completion_tokens_details or _Details()).reasoning_tokens
            or self.completion_tokens > (usage.completion_tokens or 0)
            or (self.is_cut_short and "{" not in self.text)
        )
