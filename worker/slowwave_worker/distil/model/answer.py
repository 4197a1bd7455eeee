"""The shape of a model's answer: the schema that asks for it, and the reading of what comes."""

import json
import re
from collections import Counter
from typing import Annotated, Any, Literal, NamedTuple, get_args

import json_repair
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, OnErrorOmit, ValidationError

from slowwave.fields import replace_surrogates
from slowwave_worker.errors import UnusableReply

# A small model calls any earnest remark a "constraint", but seldom an "allergy". It lists
# remarks though it is told not to, so it is given a kind for them that is never stored.
ConstraintKind = Literal["allergy", "diet", "medical", "instruction"]
Kind = Literal[
    "fact", "preference", "event", "plan", ConstraintKind, "action", "decision", "fix", "finding",
    "pattern", "expertise", "remark",
]  # fmt: skip
Holds = Literal["lasting", "single", "temporary", "ended"]
Standing = Literal["still true", "changed", "ended"]
Label = Literal["remark", "health", "diet", "answers", "rule"]

CONSTRAINT_KINDS = (*get_args(ConstraintKind), "constraint")
MOST_NAMES, MOST_ALIASES = 8, 3  # a small model goes on adding them for as long as it may
MOST_SINGLES_UNQUESTIONED, ROTE_SHARE = 5, 0.8
TIMES_ROUND_A_RUT = 3
LONGEST_REPLY_CHARS = 100_000
END_OF_THOUGHT = re.compile(r'</think(?:ing)?>(?=\s*(?:[{\[`]|$)|[^"{]*\n)')
START_OF_ANSWER = re.compile(
    r"""\{\s*["']?(?:memories|names|summary|subject|turn|quote|text)\b
      | \[\s*\{
      | \[\s*\](?=[\s`]*\Z)""",
    re.VERBOSE,
)


def _object(**properties: object) -> dict[str, Any]:
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


def _list(items: object, **limits: int) -> dict[str, Any]:
    return {"type": "array", "items": items, **limits}


def _one_of(choices: object) -> dict[str, Any]:
    return {"type": "string", "enum": list(get_args(choices))}


def schema(most_items: int, has_known: bool) -> dict[str, Any]:
    """For strict mode. A model writes in this order, which keeps a small one in line.

    The summary settles what matters: an item that began with its turn would make it copy out every
    turn. Having named one value, it quotes and writes of that alone. An item ends in a plain field,
    because after a nested one it closes the whole list.
    """
    text, number, optional = {"type": "string"}, {"type": "integer"}, {"type": ["string", "null"]}
    links = {"known": _list(_object(number=number, now=_one_of(Standing)))} if has_known else {}
    item = _object(
        subject=text,
        attribute=text,
        value=text,
        turn=number,
        quote=text,
        text=text,
        kind=_one_of(Kind),
        when={"anyOf": [_object(words=text, first=text, last=text), {"type": "null"}]},
        **links,
        holds=_one_of(Holds),
    )
    name = _object(name=text, aliases=_list(text, maxItems=MOST_ALIASES))
    return _object(
        summary=optional,
        memories=_list(item, maxItems=most_items),
        names=_list(name, maxItems=min(most_items, MOST_NAMES)),
    )


def labels_schema(count: int) -> dict[str, Any]:
    return _object(**{str(number): _one_of(Label) for number in range(1, count + 1)})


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
    in_ruts: list[Item]
    names: list[Name]
    summary: str


def read_answer(reply: str, *, cut_short: bool = False) -> Answer:
    """Raises `UnusableReply` unless it holds an answer, or a whole item of one."""
    said = END_OF_THOUGHT.split(reply)[-1][:LONGEST_REPLY_CHARS]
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
    items, in_ruts = _out_of_ruts(items)
    return Answer(_without_habits(items), malformed, in_ruts, whole.names, whole.summary)


def _out_of_ruts(items: list[Item]) -> tuple[list[Item], list[Item]]:
    """A small model that has run out of points can go round and round, pinning any sentence to
    its last one. Of a point that it has given three times in the same words, the first stands."""
    counts = Counter((item.point, item.quote, item.text) for item in items)
    ruts = {point for (point, _, _), count in counts.items() if count >= TIMES_ROUND_A_RUT}
    kept, dropped, given = list[Item](), list[Item](), set[object]()
    for item in items:
        (dropped if item.point in ruts and item.point in given else kept).append(item)
        given.add(item.point)
    return kept, dropped


def _without_habits(items: list[Item]) -> list[Item]:
    """A small model calls an allergy a fact. It also repeats `single` down a whole list, by which
    each painting or outing would retire the one before."""
    singles = [item for item in items if item.holds == "single"]
    is_misread = any(item.kind in ("event", "allergy") for item in singles)
    is_by_rote = len(singles) > ROTE_SHARE * len(items) and (
        is_misread or len(singles) > MOST_SINGLES_UNQUESTIONED
    )

    def mended(item: Item) -> Item:
        if (item.attribute, item.kind) == ("allergy", "fact") and item.holds != "ended":
            item = item.model_copy(update={"kind": "constraint"})
        if is_by_rote and item.holds == "single":
            item = item.model_copy(update={"holds": "lasting"})
        return item

    return [*map(mended, items)]


def read_remarks(reply: str) -> set[int]:
    """The numbers of the lines that it labels a mere remark."""
    labels = json_repair.loads(END_OF_THOUGHT.split(reply)[-1][:LONGEST_REPLY_CHARS])
    if not isinstance(labels, dict):
        raise UnusableReply("the model's reply broke the schema")
    return {int(n) for n, label in labels.items() if n.isdecimal() and label == "remark"}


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
