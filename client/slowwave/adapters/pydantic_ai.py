"""Memory for Pydantic AI's agents."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

from pydantic_ai import (
    FunctionToolset,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RunContext,
    ToolReturnPart,
    UserError,
    UserPromptPart,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AgentToolset

from slowwave.adapters.memory import Options, SessionMemory
from slowwave.adapters.tools import memory_tools


class SlowwaveMemory(AbstractCapability[Any]):
    """Recalls before each model request, and publishes after it.

    Each run names its `user_id`, and its conversation is the session. With `tools`, the agent can
    also search, remember and forget.
    """

    def __init__(self, *, tools: bool = False, **options: Unpack[Options]) -> None:
        super().__init__()
        self._has_tools, self._options = tools, options

    def get_toolset(self) -> AgentToolset[Any] | None:
        def for_run(ctx: RunContext[Any]) -> FunctionToolset[Any]:
            return FunctionToolset(memory_tools(lambda: self._memory(ctx)))

        return for_run if self._has_tools else None

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        given = request_context.messages
        said = [*_as_said(given, ctx.run_id)]
        with_memory = await self._memory(ctx).arecall(said)
        # The model still gets a tool's content in the form that the tool chose.
        prompt = [new if said[n] is given[n] else given[n] for n, new in enumerate(with_memory)]
        return replace(request_context, messages=prompt)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        # Not the request's messages, which have the framework's own feedback as a user's prompt.
        chat = [*_as_said([m for m in ctx.messages if m is not response], ctx.run_id)]
        await self._memory(ctx).apublish(chat, [response])
        return response

    def _memory(self, ctx: RunContext[Any]) -> SessionMemory:
        if ctx.user_id is None:
            raise UserError("Slowwave needs to know whose chat this is: pass user_id to the run")
        return SessionMemory(ctx.user_id, str(ctx.conversation_id), **self._options)


def _as_said(messages: Sequence[ModelMessage], run_id: str | None) -> Iterator[ModelMessage]:
    """The messages, with what this run's tools gave as theirs."""
    has_begun = False
    for message in messages:
        if isinstance(message, ModelResponse):
            has_begun = message.run_id == run_id
        yield _from_tools(message) if has_begun and isinstance(message, ModelRequest) else message


def _from_tools(request: ModelRequest) -> ModelRequest:
    """A `ToolReturn`'s `content`, such as a web page, is sent to the model as a user's prompt."""
    results = [part for part in request.parts if isinstance(part, ToolReturnPart)]
    if not results:
        return request
    name, call_id = results[-1].tool_name, results[-1].tool_call_id
    parts = [
        ToolReturnPart(name, part.content, call_id) if isinstance(part, UserPromptPart) else part
        for part in request.parts
    ]
    return replace(request, parts=parts)
