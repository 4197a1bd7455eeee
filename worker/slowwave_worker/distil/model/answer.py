"""The shape of a model's answer: the schema that asks for it, and the reading of what comes."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, get_args

import json_repair
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, OnErrorOmit, ValidationError

from slowwave.fields import replace_surrogates
from slowwave_worker.distil.constraints import names_an_allergy
from slowwave_worker.errors import UnusableReply

# A small model calls any earnest remark a "constraint", but seldom an "allergy". It lists
# remarks though it is told not to, so it is given the kinds that it reaches for, which are never
# stored: without "mood", a grammar turns its first letter into "medical".
ConstraintKind = Literal["allergy", "diet", "medical", "instruction"]
RemarkKind = Literal["mood", "question", "remark"]
Kind = Literal[
    "fact", "preference", "event", "plan", ConstraintKind, "action", "decision", "fix", "finding",
    "pattern", "expertise", RemarkKind,
]  # fmt: skip
Holds = Literal["lasting", "single", "temporary", "ended"]
Standing = Literal["still true", "changed", "ended"]

CONSTRAINT_KINDS = (*get_args(ConstraintKind), "constraint")
STRING, INTEGER = {"type": "string"}, {"type": "integer"}
MOST_NAMES, MOST_ALIASES = 8, 3  # a small model goes on adding them for as long as it may
LONGEST_REPLY_CHARS = 100_000
END_OF_THOUGHT = re.compile(r'</think(?:ing)?>(?=\s*(?:[{\[`]|$)|[^"{]*\n)')
START_OF_ANSWER = re.compile(
    r"""\{\s*["']?(?:memories|names|summary|subject|turn|quote|text)\b
      | \[\s*\{
      | \[\s*\](?=[\s`]*\Z)""",
    re.VERBOSE,
)


def object_of(**properties: object) -> dict[str, Any]:
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


def list_of(items: object, **limits: int) -> dict[str, Any]:
    return {"type": "array", "items": items, **limits}


def one_of(choices: Iterable[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(choices)}


def schema(most_items: int, has_known: bool) -> dict[str, Any]:
    """For strict mode. A model writes in this order, so the summary settles what matters."""
    name = object_of(name=STRING, aliases=list_of(STRING, maxItems=MOST_ALIASES))
    return object_of(
        summary={"type": ["string", "null"]},
        memories=list_of(item_schema(has_known), maxItems=most_items),
        names=list_of(name, maxItems=min(most_items, MOST_NAMES)),
    )


def item_schema(has_known: bool) -> dict[str, Any]:
    """The order keeps a small model in line.

    An item that began with its turn or its text would make it copy out every turn. Having named one
    value, it mostly quotes and writes of that alone. An item ends in a plain field, because after a
    nested one it closes the whole list.
    """
    link = object_of(number=INTEGER, now=one_of(get_args(Standing)))
    return object_of(
        subject=STRING,
        attribute=STRING,
        value=STRING,
        turn=INTEGER,
        quote=STRING,
        text=STRING,
        kind=one_of(get_args(Kind)),
        when={"anyOf": [object_of(words=STRING, first=STRING, last=STRING), {"type": "null"}]},
        **({"known": list_of(link)} if has_known else {}),
        holds=one_of(get_args(Holds)),
    )


def _as_text(given: object) -> str:
    return replace_surrogates(str(given)).strip() if isinstance(given, str | int | float) else ""


Text = Annotated[str, BeforeValidator(_as_text)]
Word = Annotated[str, BeforeValidator(lambda given: _as_text(given).lower())]
type Several[T] = Annotated[
    list[OnErrorOmit[T]], BeforeValidator(lambda given: given if isinstance(given, list) else [])
]


class _Lenient(BaseModel):
    """Not every server enforces a schema, so a detail that is malformed costs only itself."""

    model_config = ConfigDict(frozen=True)


class When(_Lenient):
    words: Text = ""
    first: Text = ""
    last: Text = ""


class Link(_Lenient):
    number: int
    now: Word


class Name(_Lenient):
    name: Text
    aliases: Several[Text] = []


class Item(_Lenient):
    turn: Text = ""
    quote: Text
    text: Text = Field(min_length=1)
    kind: Annotated[Kind | Literal["constraint"], BeforeValidator(lambda k: _as_text(k).lower())]
    subject: Text = ""
    attribute: Word = ""
    value: Text = ""
    holds: Word = "lasting"
    when: Annotated[When | None, BeforeValidator(lambda w: w if isinstance(w, dict) else None)] = (
        None
    )
    known: Several[Link] = []

    @property
    def point(self) -> tuple[str, str, str, bool]:
        return self.subject, self.attribute, self.value or self.text, self.holds == "ended"

    @property
    def is_on_an_allergy(self) -> bool:
        return self.kind == "allergy" or names_an_allergy(self.text)

    @property
    def is_vital(self) -> bool:
        """A lost constraint is unsafe, and a lost replacement leaves an old value standing."""
        replaces = any(link.now in ("changed", "ended") for link in self.known)
        return replaces or self.kind in CONSTRAINT_KINDS


class _Reply(_Lenient):
    memories: list[Any]
    names: Several[Name] = []
    summary: Text = ""


class Answer(NamedTuple):
    items: list[Item]
    malformed: list[str]  # as JSON
    names: list[Name]
    summary: str


def read_answer(reply: str, *, cut_short: bool = False) -> Answer:
    """Raises `UnusableReply` unless it holds an answer, or a whole item of one."""
    said = _after_thinking(reply)
    start = START_OF_ANSWER.search(said)
    if not start or said.lstrip().startswith("<think"):
        raise UnusableReply(f"the model's reply {'was cut short' if cut_short else 'held no JSON'}")
    try:
        whole = _Reply.model_validate(_mended(said[start.start() :], cut_short))
    except ValidationError, ValueError, RecursionError:
        raise UnusableReply("the model's reply broke the schema") from None
    if cut_short and not whole.memories:
        raise UnusableReply("the model's reply was cut short")

    items, malformed = [], []
    for given in whole.memories:
        try:
            items.append(Item.model_validate(given))
        except ValidationError:
            malformed.append(_as_text(json.dumps(given, ensure_ascii=False)))
    if malformed and not items:
        raise UnusableReply("the model's reply broke the schema")
    return Answer(items, malformed, whole.names, whole.summary)


def innermost_objects(reply: str) -> list[str]:
    """To be read each by itself, so that one which is malformed or cut short costs no other."""
    return re.findall(r"\{[^{}]*\}", _after_thinking(reply))


def _after_thinking(reply: str) -> str:
    return END_OF_THOUGHT.split(reply)[-1][:LONGEST_REPLY_CHARS]


def _mended(text: str, cut_short: bool) -> object:
    try:
        found, _ = json.JSONDecoder(strict=False).raw_decode(text)
    except json.JSONDecodeError:
        found = json_repair.loads(_up_to_last_whole_object(text) if cut_short else text)
    if isinstance(found, dict) and "quote" in found:
        found = [found]
    if isinstance(found, list):
        answers = (each for each in found if isinstance(each, dict) and "memories" in each)
        return next(answers, {"memories": found})
    return found


def _up_to_last_whole_object(text: str) -> str:
    """Mending would close a half-written item, and half a sentence can say the opposite."""
    depth, end, item_depth = 0, 0, 0 if text.startswith("[") else 1
    for token in re.finditer(r'"(?:[^"\\]|\\.)*+"?|[{}]', text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[0] == "}" and depth <= item_depth:
            end = token.end()
    return text[:end] or "[]"
