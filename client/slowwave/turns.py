"""Which turns a request's messages are stored as.

A tool's result is a turn of its own, whatever message carried it. System prompts, reasoning, and
all that came from Slowwave itself are left out.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from slowwave import limits
from slowwave.blocks import without_blocks
from slowwave.messages import Line, Message
from slowwave.shapes.envelopes import PROMPT_ROLES

# An MCP client puts the server's name ahead of a tool's, each in its own way.
OWN_TOOL = re.compile(r"slowwave[-_.:/]+(recall|profile|remember|forget)$", re.IGNORECASE)


class Said(NamedTuple):
    message: Message  # that it came in, less any memory
    is_first: bool  # of that message's turns, and so the one that has its id
    id: str | None
    role: str
    name: str | None
    text: str
    tool_calls: int


def turns_of(messages: Sequence[Message]) -> list[Said]:
    spoken = [(m, m.lines) for m in messages if m.role not in PROMPT_ROLES]
    own_calls, turns = _answered_with_memory(spoken), list[Said]()
    for sent, lines_sent in spoken:
        if not (message := sent.without_memory()):
            continue
        lines = lines_sent if message is sent else message.lines
        own_calls |= {line.call_id for line in lines if OWN_TOOL.search(line.tool_name)} - {""}
        if _answers_own_tool(message, own_calls):
            continue
        groups = [*_by_turn([line for line in lines if not _is_own(line, own_calls)])]
        turns += [_said(message, group, is_first=n == 0) for n, group in enumerate(groups)]
        if not (lines or message.content):  # an empty message still has its place in the chat
            turns.append(Said(message, True, message.id, role_of(message), message.name, "", 0))
    return turns


def role_of(message: Message) -> str:
    return "tool" if message.role == "function" else message.role


def _answered_with_memory(spoken: Sequence[tuple[Message, list[Line]]]) -> set[str]:
    """The calls of Slowwave's tools that go by other names, where a message holds nothing else.

    Any other message may be stored already, with its call, and must keep its content.
    """
    answered = {
        line.call_id or message.tool_call_id
        for message, lines in spoken
        for line in lines
        if line.kind != "call" and _is_only_memory(line)
    } - {""}
    if not answered:
        return answered
    calls = ({line.call_id for line in lines} for m, lines in spoken if m.role == "assistant")
    return {id for ids in calls if ids <= answered for id in ids}


def _is_only_memory(line: Line) -> bool:
    return bool(line.text) and not without_blocks(line.text)


def _answers_own_tool(message: Message, own_calls: set[str]) -> bool:
    is_own = message.tool_call_id in own_calls or OWN_TOOL.search(message.name or "")
    return role_of(message) == "tool" and bool(is_own)


def _is_own(line: Line, own_calls: set[str]) -> bool:
    is_memory = line.kind == "result" and _is_only_memory(line)
    return bool(is_memory or line.call_id in own_calls or OWN_TOOL.search(line.tool_name))


def _by_turn(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """A call that comes with its result stands apart, as its message was once sent without it."""
    answered = {line.place for line in lines if line.kind == "result"}
    group: list[Line] = []
    for line in lines:
        if group and (line.place in answered or group[-1].place in answered):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _said(message: Message, lines: Sequence[Line], *, is_first: bool) -> Said:
    opening, id = lines[0], message.id
    if id and not is_first:
        suffix = f"#{opening.place}" + "-result" * (opening.kind == "result")
        id = id[: limits.ID_CHARS - len(suffix)] + suffix
    if opening.kind == "result":
        return Said(message, is_first, id, "tool", opening.tool_name, opening.text, 0)
    text, calls = "\n".join(line.text for line in lines), sum(x.kind == "call" for x in lines)
    return Said(message, is_first, id, role_of(message), message.name, text, calls)
