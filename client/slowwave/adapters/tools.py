"""Tools for an agent to search, add to and forget from memory. None lets it choose whose."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Literal

from slowwave import tool_results
from slowwave.adapters.memory import SessionMemory
from slowwave.problems import SlowwaveError

log = logging.getLogger("slowwave")


def memory_tools(current: Callable[[], SessionMemory]) -> list[Callable[..., str]]:
    """`current` is asked at each call, so that one agent can serve many users."""

    @_reporting_failure
    def slowwave_recall(query: str) -> str:
        """Search the user's past chats, and what is known of them, for a question or a topic."""
        memory = current()
        reply = memory.client.recall(
            memory.user_id,
            query,
            space=memory.space,
            include=memory.include,
            max_tokens=memory.max_tokens,
        )
        return tool_results.recalled(reply)

    @_reporting_failure
    def slowwave_remember(
        text: str, kind: Literal["fact", "preference", "constraint", "note"] = "fact"
    ) -> str:
        """Store one self-contained sentence that the user asks you to remember.

        A constraint is a standing limit, such as an allergy, and goes into every later prompt.
        """
        memory = current()
        stored = memory.client.remember(memory.user_id, text, kind=kind, space=memory.space)
        return tool_results.stored(stored)

    @_reporting_failure
    def slowwave_forget(topic: str | None = None, ids: list[str] | None = None) -> str:
        """Forget for good, and only when the user asks. It takes two calls.

        Give a topic to list what is stored on it, which changes nothing. Then give the ids of what
        the user means.
        """
        memory = current()
        if ids:
            memory.client.forget_many(memory.user_id, ids)
            return tool_results.forgotten()
        if not topic:
            return tool_results.failed("give a topic, or ids")
        found = memory.client.find_to_forget(memory.user_id, topic).memories
        return tool_results.found_to_forget([m for m in found if m.space in (None, memory.space)])

    return [slowwave_recall, slowwave_remember, slowwave_forget]


def _reporting_failure[**P](tool: Callable[P, str]) -> Callable[P, str]:
    """Some frameworks end the run when a tool raises."""

    @wraps(tool)
    def call(*args: P.args, **kwargs: P.kwargs) -> str:
        try:
            return tool(*args, **kwargs)
        except SlowwaveError as error:
            log.warning("%s failed: %s", tool.__name__, error)
            return tool_results.failed(str(error))

    return call
