"""What callers send."""

from typing import Annotated, Any, Literal, Self, TypeVar
from uuid import UUID

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from slowwave import limits
from slowwave.fields import (
    Id,
    Importance,
    Kind,
    Label,
    Metadata,
    Mode,
    Scope,
    Scoring,
    Space,
    State,
    Statement,
    Tenant,
    Text,
    Tier,
    Time,
    Type,
    Where,
    at_most,
    replace_surrogates,
)
from slowwave.messages import Messages

INBOX_STREAM = "slowwave:inbox"

Item = TypeVar("Item")  # a `type` statement would become a schema of its own in OpenAPI
# Only the first error is reported, so each list stops at its first bad item.
Choices = Annotated[list[Item], Field(fail_fast=True), at_most(limits.CHOICES)]
MemoryIds = Annotated[list[UUID], Field(fail_fast=True), at_most(limits.PAGE)]

SeenFrom = Annotated[
    Id | None,
    Field(
        description="Sees this space and what has none; `*` sees all. By default, what has none."
    ),
]
OnlySpace = Annotated[Id | None, Field(description="Exactly this space. By default, all.")]


def _example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


class Request(BaseModel):
    """A request's body. An unknown field is an error, so that a typo is not silently ignored."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, body: Any) -> Any:
        """Each unknown field would be an error of its own."""
        if isinstance(body, dict) and len(body) > limits.FIELDS:
            raise ValueError(f"has more than {limits.FIELDS} fields")
        return body


class Publish(Request):
    model_config = _example(
        user_id="ada",
        session_id="chat-1",
        messages=[{"role": "user", "content": "I'm allergic to sesame."}],
    )

    user_id: Id
    session_id: Id
    space: Space | None = Field(None, description="The same for every call on a session.")
    messages: Annotated[Messages, Field(min_length=1)]


class InboxEntry(Publish):
    tenant: Tenant = "default"


class OfUser(Request):
    model_config = _example(user_id="ada")

    user_id: Id


class ForUser(Request):
    """Without `user_id`, the call covers the whole tenant."""

    model_config = _example(user_id="ada")

    user_id: Id | None = None


class Export(ForUser):
    space: OnlySpace = None


class Flush(ForUser):
    timeout_s: float = Field(30, ge=0, le=3600)


class Sweep(ForUser):
    dry_run: bool = False
    now: Time | None = Field(None, description="With `dry_run`: the date to look ahead to.")

    @model_validator(mode="after")
    def _only_a_dry_run_travels(self) -> Self:
        if self.now and not self.dry_run:
            raise ValueError("now is only allowed with dry_run")
        return self


class Recall(Request):
    model_config = _example(user_id="ada", query="Book me a table for Friday")

    user_id: Id
    query: Annotated[str, Field(max_length=limits.QUERY_CHARS), BeforeValidator(replace_surrogates)]
    space: SeenFrom = None
    include: Annotated[list[Id], Field(fail_fast=True), at_most(limits.INCLUDED_USERS)] | None = (
        Field(
            None, description="Other users, such as a team, whose memories are ranked with these."
        )
    )
    where: Where | None = Field(
        None, description="For each key of metadata, a value or a list of the values allowed."
    )
    speaker: Id | None = Field(None, description="Who is asking, as a message's `name` has it.")
    session_id: Id | None = Field(None, description="Adds this session's buffer, as `working`.")
    history: Messages | None = Field(
        None, description="The latest messages, for reading a follow-up. The default is the buffer."
    )
    mode: Mode | None = Field(None, description="The default follows what the query asks for.")
    limit: int | None = Field(None, ge=1, le=limits.RESULTS)
    max_tokens: int | None = Field(None, ge=1, le=1_000_000)
    tiers: Choices[Tier] | None = Field(None, min_length=1)
    kinds: Choices[Kind] | None = Field(None, min_length=1)
    since: Time | None = None
    until: Time | None = None
    now: Time | None = Field(None, description="The moment asked from. It filters nothing.")
    reinforce: bool | None = Field(None, description="True unless `now` is given.")
    scoring: Scoring | None = Field(None, description="Overrides the server's score formula.")
    buffer_in_context: bool = Field(True, description="False if your prompt has those turns.")
    only_context: bool = Field(False, description="True to leave the lists of memories empty.")
    in_tool_loop: bool | None = Field(
        None, description="False at a turn's first step. True later, to get the same reply again."
    )

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is later than until")
        return self


class Page(Request):
    limit: int = Field(100, ge=1, le=limits.PAGE)
    cursor: str | None = Field(None, max_length=2000, description="The last page's `next_cursor`.")


class ListMemories(Page):
    user_id: Id
    space: OnlySpace = None
    kind: Choices[Kind] = Field([], description="May be repeated.")
    tier: Tier | None = None
    status: State | None = None
    type: Type | None = None
    pinned: bool | None = None
    session_id: Id | None = None
    order: Literal["newest", "oldest"] = Field("newest", description="`oldest` needs `session_id`.")
    around: Id | None = Field(
        None,
        description="Gives the turns on both sides of this one, oldest first. It is a memory's "
        "id or, with `session_id`, your own id for the message.",
    )


class ListSessions(Page):
    user_id: Id
    space: OnlySpace = None


class ListChanges(Request):
    cursor: str | None = Field(
        None, pattern=r"^[0-9]{1,15}-[0-9]{1,15}$", description="The last `next_cursor`."
    )
    limit: int = Field(100, ge=1, le=limits.PAGE)
    wait_s: float = Field(0, ge=0, le=limits.WAIT_S, description="How long to wait for a change.")


class ListUsers(Page):
    prefix: Label = ""
    search: Label = Field("", description="Any part of the id, in either case.")


class AsOf(Request):
    user_id: Id
    space: SeenFrom = None
    as_of: Time | None = None


class NewMemory(Request):
    kind: Literal["episode", "note", "fact", "preference", "constraint"] = "fact"
    text: Statement
    type: Type | None = None
    at: Time | None = None
    importance: Importance | None = None
    pinned: bool = False
    space: Space | None = None
    metadata: Metadata | None = None
    subject: Label | None = None
    attribute: Label | None = Field(None, description="Replaces this attribute's earlier value.")
    value: Label | None = None
    cites: Annotated[list[UUID], Field(max_length=limits.CITES), at_most(limits.CITES)] = Field(
        [], description="Memories that this one builds on."
    )


class Remember(NewMemory):
    model_config = _example(user_id="ada", kind="preference", text="Prefers window seats.")

    user_id: Id


class BatchItem(NewMemory):
    id: Id | None = Field(None, description="Your own, unique within the user and the space.")


class Batch(Request):
    model_config = _example(user_id="ada", memories=[{"id": "crm-17", "text": "Lives in Porto."}])

    user_id: Id
    space: Space | None = Field(None, description="For the memories that name none.")
    memories: Annotated[list[BatchItem], Field(min_length=1, fail_fast=True), at_most(limits.BATCH)]


class Change(Request):
    model_config = _example(pinned=True)

    text: Statement | None = None
    subject: Label | None = None
    attribute: Label | None = Field(None, description="The default follows `text`. Empty for none.")
    value: Label | None = Field(None, description="The default follows `text`. Empty for none.")
    pinned: bool | None = None
    importance: Importance | None = None
    status: State | None = None


class Forget(Request):
    """Send `query` to see what there is on a topic, and then the `ids` of what should go."""

    model_config = _example(user_id="ada", query="my divorce")

    user_id: Id
    space: OnlySpace = None
    query: Statement | None = None
    ids: MemoryIds | None = None

    @model_validator(mode="after")
    def _is_one_step(self) -> Self:
        if (self.query is None) == (self.ids is None):
            raise ValueError("give either query or ids")
        return self


class Erase(Request):
    model_config = _example(user_id="ada", session_id="chat-1")

    user_id: Id
    space: OnlySpace = None
    session_id: Id | None = None
    turn_id: Id | None = None

    @model_validator(mode="after")
    def _a_turn_has_a_session(self) -> Self:
        if self.turn_id and not self.session_id:
            raise ValueError("turn_id needs the session_id that it belongs to")
        return self


class Preview(Erase):
    """An erasure's request or, with `ids`, a forgetting's."""

    ids: MemoryIds | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if self.ids and self.session_id:
            raise ValueError("give either ids or session_id")
        return self


class NewKey(Request):
    model_config = _example(tenant="default", scopes=["publish", "recall"], name="chat backend")

    tenant: Tenant | None = Field(None, description="The default is the caller's own.")
    scopes: Choices[Scope] = Field(["publish", "recall"], min_length=1)
    name: Label = ""
    user_id: Id | None = Field(None, description="Makes a key for this user alone.")
    may_forget: bool = Field(False, description="Lets it call `/v1/forget` without being admin.")

    @field_validator("user_id")
    @classmethod
    def _is_no_admin(cls, user_id: str | None, info: ValidationInfo) -> str | None:
        if user_id and "admin" in info.data.get("scopes", ()):
            raise ValueError("a key for one user cannot have the admin scope")
        return user_id


class OwnField(Request):
    """An attribute that a tenant wants kept for each of its users."""

    name: Annotated[str, Field(max_length=limits.FIELD_NAME_CHARS, pattern=r"^\w([\w -]*\w)?$")]
    description: Annotated[Text, Field(max_length=limits.DESCRIPTION_CHARS)] = ""
    single: bool = Field(False, description="True if a new value supersedes the last.")


class Extraction(Request):
    """What a tenant tells the model about its domain."""

    model_config = _example(
        instructions="This is a support desk. Skip small talk.",
        fields=[{"name": "plan", "description": "The plan that they pay for.", "single": True}],
    )

    instructions: Annotated[Text, Field(max_length=limits.INSTRUCTIONS_CHARS)] = ""
    fields: Annotated[list[OwnField], Field(fail_fast=True), at_most(limits.OWN_FIELDS)] = []

    @field_validator("fields")
    @classmethod
    def _names_differ(cls, fields: list[OwnField]) -> list[OwnField]:
        if len({field.name.casefold() for field in fields}) < len(fields):
            raise ValueError("two have the same name")
        return fields
