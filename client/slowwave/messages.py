"""A chat message, whatever shape it was sent in. `turns.py` says what is stored of it."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar
from uuid import uuid4

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    model_validator,
)

from slowwave import limits
from slowwave.blocks import BLOCK, without_blocks
from slowwave.fields import Id, Importance, Label, Metadata, Text, Time, at_most, replace_surrogates
from slowwave.markup import without_markup
from slowwave.problems import SlowwaveError
from slowwave.replies import Problem
from slowwave.shapes.envelopes import call_fields, is_pair, message_fields
from slowwave.shapes.objects import as_text, fields_of, is_object
from slowwave.shapes.parts import part_fields
from slowwave.sizes import checked_values

AnyMessage = Any  # a dict, or an SDK's object

GENERATED_ID_PREFIX = "auto-"
OPENING_THOUGHTS = re.compile(
    r"\A(?:\s*<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z))++\s*", re.DOTALL
)
# Some chat templates open the tag themselves. One that is quoted, or is a word, is only mentioned.
UNOPENED_THOUGHT = re.compile(r"\A(?:[^<]++|<(?!/?think>))*+(?<![ `'\"])</think>\s*")

Item = TypeVar("Item")  # a `type` statement would become a schema of its own in OpenAPI
Parts = Annotated[list[Item], Field(fail_fast=True), at_most(limits.PARTS_PER_REQUEST)]
CallId = Annotated[Text, BeforeValidator(as_text)]
ToolText = Annotated[str, Field(max_length=limits.TOOL_CHARS), BeforeValidator(replace_surrogates)]


def generated_id() -> str:
    """An id that makes a retry safe, and still lets a history sent again be recognised."""
    return GENERATED_ID_PREFIX + uuid4().hex


def _as_parts(content: Any) -> Any:
    if content is not None and not isinstance(content, str | list | tuple):
        raise ValueError("must be a string, a list of content parts, or null")
    return replace_surrogates(content)


def _as_message(given: Any) -> Any:
    return message_fields(given) if is_object(given) or is_pair(given) else given


def without_thoughts(text: str) -> str:
    return UNOPENED_THOUGHT.sub("", OPENING_THOUGHTS.sub("", text))


class Line(NamedTuple):
    kind: Literal["text", "call", "result"]
    text: str
    place: int  # of the part that it is from
    call_id: str = ""
    tool_name: str = ""


class ToolUse(BaseModel):
    """A tool's call, its result, or both."""

    id: CallId = ""
    name: Label = ""
    arguments: ToolText | None = None
    output: ToolText | None = None

    def lines(self, place: int) -> list[Line]:
        call = Line("call", f"{self.name}({self.arguments})", place, self.id, self.name)
        result = Line("result", self.output or "", place, self.id, self.name)
        return [call] * (self.arguments is not None) + [result] * (self.output is not None)


class Part(BaseModel):
    """A piece of a message's content. Of a file or an image, only the type is kept."""

    type: Label = "text"
    text: Text | None = None
    refusal: Text | None = None
    tool: ToolUse | None = None
    hidden: bool = Field(False, description="True for what was not said, such as reasoning.")

    _read = model_validator(mode="before")(part_fields)

    def __str__(self) -> str:
        return self.text or self.refusal or ("" if "text" in self.type else f"[{self.type}]")


class Function(BaseModel):
    name: Label = ""
    arguments: Text | Metadata = Field("", validation_alias=AliasChoices("arguments", "input"))

    _read = model_validator(mode="before")(lambda given: fields_of(given) or given)

    def __str__(self) -> str:
        return f"{self.name}({self.arguments})"


class ToolCall(BaseModel):
    id: CallId = ""
    function: Function = Field(default_factory=Function)
    custom: Function | None = None

    _read = model_validator(mode="before")(call_fields)


class Message(BaseModel):
    """An OpenAI-style message, with optional fields of Slowwave's own.

    Those of the Responses API, Anthropic, Gemini, LangChain, Pydantic AI and Vercel's AI SDK are
    taken as they are, and read into this shape.
    """

    role: Literal["user", "assistant", "tool", "function", "system", "developer"]
    content: Annotated[Parts[Part] | str | None, BeforeValidator(_as_parts)] = None
    refusal: Text | None = None
    tool_calls: Parts[ToolCall] | None = None
    function_call: Function | None = None
    tool_call_id: CallId = ""
    id: Id | None = Field(None, description="Unique within the session, for good.")
    name: Label | None = Field(None, description="Who spoke, where there are several people.")
    at: Time | None = Field(None, description="When it was said. The default is on arrival.")
    undated: bool = Field(False, description="True for old history whose time is not known.")
    importance: Importance | None = None
    metadata: Metadata | None = None

    _read = model_validator(mode="before")(_as_message)

    @property
    def lines(self) -> list[Line]:
        """All that was said and done, in order: the content, and then the tool calls."""
        if isinstance(self.content, list):
            # LangChain lists a call in both places.
            listed = {call.id for call in self.tool_calls or () if call.id}
            lines = [
                line
                for place, part in enumerate(self.content)
                if not (part.hidden or (part.tool and part.tool.id in listed))
                for line in (part.tool.lines(place) if part.tool else self._said(str(part), place))
            ]
        else:
            lines = self._said(said, 0) if (said := self.content or self.refusal) else []
        calls = [(call.id, call.custom or call.function) for call in self.tool_calls or ()]
        calls = calls or ([("", self.function_call)] if self.function_call else [])
        last = len(self.content) if isinstance(self.content, list) else 1
        return lines + [Line("call", str(call), last, id, call.name) for id, call in calls]

    def _said(self, text: str, place: int) -> list[Line]:
        answer = without_markup(without_thoughts(text)) if self.role == "assistant" else text
        return [Line("text", answer, place)] if answer or not text else []

    @property
    def text(self) -> str:
        """What is stored: the text parts, and a line for each tool call and result."""
        return "\n".join(line.text for line in self.lines)

    def without_memory(self) -> Self | None:
        """The message as it was before memory was put into it. None if it is only memory."""
        texts = [p.text for p in self.content] if isinstance(self.content, list) else [self.content]
        if not any(text and BLOCK.search(text) for text in texts):
            return self
        content: list[Part] | str
        if isinstance(self.content, list):
            content = [
                part.model_copy(update={"text": own})
                for part in self.content
                if (own := part.text and without_blocks(part.text)) or not part.text
            ]
        else:
            content = without_blocks(self.content or "")
        message = self.model_copy(update={"content": content})
        return message if message.text else None

    @model_validator(mode="after")
    def _has_bounded_content(self) -> Self:
        if not self.model_fields_set & {"content", "tool_calls", "refusal", "function_call"}:
            raise ValueError("content is missing")
        own = "\n".join(line.text for line in self.lines if line.kind != "result")
        if len(own) > limits.MESSAGE_CHARS:
            raise ValueError(f"content is longer than {limits.MESSAGE_CHARS:,} characters")
        return self


def _count_parts(message: Any) -> int:
    fields = message_fields(message)
    lists = (fields.get("content"), fields.get("tool_calls"))
    return sum(len(parts) for parts in lists if isinstance(parts, list))


def _bounded_in_all(messages: Any) -> Any:
    """Messages that are each within their limits can still be too much together."""
    if isinstance(messages, list):
        if sum(map(_count_parts, messages)) > limits.PARTS_PER_REQUEST:
            most = limits.PARTS_PER_REQUEST
            raise ValueError(f"have more than {most:,} content parts and tool calls in all")
        checked_values(messages, most=limits.BODY_VALUES, depth=limits.BODY_DEPTH)
    return messages


def _with_few_results(messages: list[Message]) -> list[Message]:
    """Each result becomes a turn, with its own copy of the message's metadata."""
    contents = (message.content for message in messages if isinstance(message.content, list))
    tools = (part.tool for content in contents for part in content if part.tool)
    if sum(tool.output is not None for tool in tools) > limits.MESSAGES_PER_REQUEST:
        raise ValueError(f"have more than {limits.MESSAGES_PER_REQUEST:,} tool results in all")
    return messages


Messages = Annotated[
    list[Message],
    Field(max_length=limits.MESSAGES_PER_REQUEST, fail_fast=True),
    BeforeValidator(_bounded_in_all),
    at_most(limits.MESSAGES_PER_REQUEST),
    AfterValidator(_with_few_results),
]


def as_fields(message: AnyMessage) -> dict[str, Any]:
    if not (is_object(message) or is_pair(message)):
        cause = "messages: each is a dict or an object with a role and content"
        raise SlowwaveError(Problem(code="invalid", field="messages", message=cause))
    return message_fields(message)


def identified(messages: Iterable[AnyMessage] | AnyMessage) -> list[dict[str, Any]]:
    """The messages, each with an id, so that sending them twice stores them once."""
    many = map(as_fields, [messages] if is_object(messages) else messages)
    return [m | {"id": generated_id()} if m.get("id") is None else m for m in many]
