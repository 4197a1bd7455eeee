"""The distiller that asks a model."""

import re
from collections.abc import Sequence
from dataclasses import replace

import openai
from pydantic import ValidationError

from slowwave_worker.distil.drafts import Drafts
from slowwave_worker.distil.model.check import checked
from slowwave_worker.distil.model.prompt import INSTRUCTIONS, Answer, transcript
from slowwave_worker.distil.model.provider import Provider
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.errors import UnusableReply

MOST_COMPLETION_TOKENS = 8000
SCHEMA = openai.pydantic_function_tool(Answer)["function"]["parameters"]
WRAPPED_JSON = re.compile(r"\s*(?:<think>.*?</think>)?[^{]*(\{.*\})", re.DOTALL)


class LlmDistiller:
    calls_a_model = True

    def __init__(self, provider: Provider) -> None:
        self.name = f"llm:{provider.model}"
        self._provider = provider

    def distil(self, turns: Sequence[Turn], known: Sequence[Statement]) -> Drafts:
        messages = [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": transcript(turns, known)},
        ]
        reply = self._provider.ask(messages, SCHEMA, MOST_COMPLETION_TOKENS)
        if reply.cut_short:
            raise UnusableReply("the model's reply was cut short")
        if not (found := WRAPPED_JSON.match(reply.text)):
            raise UnusableReply("the model's reply held no JSON")
        try:
            answer = Answer.model_validate_json(found[1])
        except ValidationError:
            raise UnusableReply("the model's reply broke the schema") from None
        return replace(
            checked(answer, turns, known),
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
        )
