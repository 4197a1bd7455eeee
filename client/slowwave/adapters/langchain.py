"""Memory for LangChain's agents, and for a model in any LangGraph graph or chain."""

import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import tool

from slowwave.adapters.memory import Options, SessionMemory
from slowwave.adapters.steps import unanswered
from slowwave.adapters.tools import memory_tools
from slowwave.shapes.objects import as_text

ANSWERED = "slowwave_answered"  # in a reply's metadata: by id, a digest of each message it answers


class SlowwaveMiddleware(AgentMiddleware):
    """Recalls before each model call, and publishes after it.

    Each run's config names a `user_id` and a `thread_id`, under `configurable`. With `tools`, the
    agent can also search, remember and forget.
    """

    def __init__(self, *, tools: bool = False, **options: Unpack[Options]) -> None:
        self._options = options
        self.tools = [tool(function) for function in memory_tools(self._memory)] if tools else []

    def wrap(self, model: Runnable[LanguageModelInput, Any]) -> Runnable[LanguageModelInput, Any]:
        """The model with memory, for a graph or chain of your own. Bind its tools first."""
        return _Remembering(model, self._memory)

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        memory, prompt = self._memory(), _prompt_of(request)
        response = handler(_asking(request, memory.recall(prompt)))
        memory.publish(*_step(prompt, response.result))
        return response

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        memory, prompt = self._memory(), _prompt_of(request)
        response = await handler(_asking(request, await memory.arecall(prompt)))
        await memory.apublish(*_step(prompt, response.result))
        return response

    def _memory(self, config: RunnableConfig | None = None) -> SessionMemory:
        given = ensure_config(config).get("configurable", {})
        if given.get("user_id") is None or given.get("thread_id") is None:
            needed = '{"configurable": {"user_id": …, "thread_id": …}}'
            raise ValueError(f"Slowwave needs to know whose chat this is: pass the config {needed}")
        return SessionMemory(str(given["user_id"]), str(given["thread_id"]), **self._options)


class _Remembering(Runnable[LanguageModelInput, Any]):
    def __init__(
        self,
        model: Runnable[LanguageModelInput, Any],
        memory_for: Callable[[RunnableConfig | None], SessionMemory],
    ) -> None:
        self._model, self._memory_for = model, memory_for

    def invoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        memory, prompt = self._memory_for(config), _as_messages(input)
        reply = self._model.invoke(memory.recall(prompt), config, **kwargs)
        memory.publish(*_step(prompt, [reply]))
        return reply

    async def ainvoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        memory, prompt = self._memory_for(config), _as_messages(input)
        reply = await self._model.ainvoke(await memory.arecall(prompt), config, **kwargs)
        await memory.apublish(*_step(prompt, [reply]))
        return reply

    def stream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        memory, prompt, chunks = self._memory_for(config), _as_messages(input), []
        try:
            for chunk in self._model.stream(memory.recall(prompt), config, **kwargs):
                chunks.append(chunk)
                yield chunk
        finally:
            if chunks:  # a reply that was stopped still counts as an answer in the history
                memory.publish(*_step(prompt, [_joined(chunks)]))

    async def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        memory, prompt, chunks = self._memory_for(config), _as_messages(input), []
        try:
            async for chunk in self._model.astream(await memory.arecall(prompt), config, **kwargs):
                chunks.append(chunk)
                yield chunk
        finally:
            if chunks:
                await memory.apublish(*_step(prompt, [_joined(chunks)]))


def _prompt_of(request: ModelRequest) -> list[BaseMessage]:
    return [*filter(None, [request.system_message]), *request.messages]


def _asking(request: ModelRequest, prompt: list[Any]) -> ModelRequest:
    if request.system_message is None:
        return request.override(messages=prompt)
    return request.override(system_message=prompt[0], messages=prompt[1:])


def _as_messages(input: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(input, PromptValue):
        return input.to_messages()
    return convert_to_messages([input] if isinstance(input, str) else input)


def _joined(chunks: list[Any]) -> Any:
    """Structured output is streamed as ever fuller values, and not as pieces."""
    return reduce(add, chunks) if isinstance(chunks[0], BaseMessage | str) else chunks[-1]


def _as_reply(output: Any) -> BaseMessage:
    """Structured output is a value or, with `include_raw`, has the message beside it."""
    raw = output.get("raw") if isinstance(output, dict) else output
    return raw if isinstance(raw, BaseMessage) else AIMessage(as_text(output))


def _step(
    prompt: Sequence[BaseMessage], outputs: Sequence[Any]
) -> tuple[list[BaseMessage], list[BaseMessage], list[int]]:
    """The chat, the replies, and the places of edited messages.

    LangGraph edits a message where it stands, and keeps its id. It also makes up new ids for a
    history that is sent without them. So each reply records what it answered.
    """
    chat = [m for m in prompt if m.additional_kwargs.get("lc_source") != "summarization"]
    replies = [*map(_as_reply, outputs)]
    answered = {
        id: digest for m in chat for id, digest in m.response_metadata.get(ANSWERED, {}).items()
    }
    digests = {n: _digest(m) for n, m in enumerate(chat) if isinstance(m, HumanMessage) and m.id}
    edited = [n for n, digest in digests.items() if answered.get(chat[n].id, digest) != digest]
    if now := {chat[n].id: digests[n] for n in (*edited, *unanswered(chat)) if n in digests}:
        for reply in replies[:1]:
            reply.response_metadata[ANSWERED] = now
    return chat, replies, edited


def _digest(message: BaseMessage) -> str:
    return hashlib.sha256(message.text.encode(errors="replace")).hexdigest()[:16]
