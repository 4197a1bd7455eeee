"""Which messages are new at each step of an agent, and the ids that make them safe to send again.

Frameworks reuse an id for an edited message, give an old message a new one, and let the caller
drop tool calls from the history. So only what the model has not answered yet is published, with its
reply, under an id that is worked out from what was said.
"""

import hashlib
import json
import logging
from collections.abc import Collection, Sequence

from slowwave.messages import AnyMessage, Message, as_fields, generated_id
from slowwave.problems import SlowwaveError, checked
from slowwave.shapes.envelopes import PROMPT_ROLES

log = logging.getLogger("slowwave")

FORGET_TOOL = "slowwave_forget"
CONTEXT_MESSAGES = 20  # that a message's id is worked out from


def unanswered(chat: Sequence[AnyMessage]) -> range:
    """The places of the messages since the model last spoke."""
    spoke = (n for n in reversed(range(len(chat))) if _role(chat[n]) == "assistant")
    return range(next(spoke, -1) + 1, len(chat))


def to_publish(
    prompt: Sequence[AnyMessage], replies: Sequence[AnyMessage], edited: Collection[int] = ()
) -> list[Message]:
    """`edited` has the places of answered messages that have been changed since."""
    if _is_forgetting([*prompt, *replies]):
        return []
    new = [
        message.model_copy(update={"id": _id_of(message, earlier=prompt[:place])})
        for place in sorted({*edited, *unanswered(prompt)})
        if (message := _read(prompt[place], warn=True)) and message.role not in PROMPT_ROLES
    ]
    # A tool's result that comes with the reply is unanswered, and so goes with the next step.
    spoken = replies[: unanswered(replies).start]
    answers = filter(None, (_read(reply, warn=True) for reply in spoken))
    return [*new, *(answer.model_copy(update={"id": None}) for answer in answers)]


def _role(message: AnyMessage) -> object:
    return as_fields(message).get("role")


def _read(given: AnyMessage, *, warn: bool = False) -> Message | None:
    try:
        return checked(Message, as_fields(given)).without_memory()
    except SlowwaveError as error:
        if warn:
            log.warning("a message is not remembered: %s", error)
        return None


def _id_of(message: Message, earlier: Sequence[AnyMessage]) -> str:
    """The same words after the same chat are the same message, sent again for another reply."""
    chat = [each for each in earlier if _role(each) not in PROMPT_ROLES]
    said = [*filter(None, map(_read, chat[-CONTEXT_MESSAGES:])), message]
    # With no other words before it, the same may be said again, by a backend that keeps no
    # history or only a window of it.
    has_context = any(each.role == "user" and each.text != message.text for each in said)
    place = len(chat) if has_context else message.id or generated_id()
    content = [(each.role, each.name, each.tool_call_id, each.lines) for each in said]
    return hashlib.sha256(json.dumps([place, content]).encode()).hexdigest()[:32]


def _is_forgetting(chat: Sequence[AnyMessage]) -> bool:
    """To store "Forget my gecko" and "I have forgotten your gecko" would bring it back."""
    for message in filter(None, map(_read, reversed(chat))):
        if any(line.tool_name.endswith(FORGET_TOOL) for line in message.lines):
            return True
        if message.role == "user" and any(line.kind == "text" for line in message.lines):
            return False
    return False
