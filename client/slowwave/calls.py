"""Each API call, described once. The two clients differ only in how they wait."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from slowwave import limits, replies, requests
from slowwave.fields import Kind, Mode, Scope, Scoring, State, Tier, Type, Value
from slowwave.messages import AnyMessage, as_fields, generated_id, identified
from slowwave.problems import SlowwaveError, checked
from slowwave.prompts import Chat

When = datetime | str | None
Where = Mapping[str, Value | Sequence[Value]]

log = logging.getLogger("slowwave")

SLOW_CALL_S = 600


@dataclass(frozen=True)
class Call[T]:
    method: str
    path: str
    read: Callable[[bytes], T]
    params: dict[str, Any] | None = None
    body: bytes | None = None
    timeout_s: float | None = None
    may_retry: bool = True
    instead: Callable[[SlowwaveError], T] | None = None  # what to return rather than raise


def _call[R: BaseModel](
    method: str, path: str, reply: type[R], shape: type[BaseModel] | None = None, /, **given: Any
) -> Call[R]:
    call = Call(method, f"/v1/{path}", reply.model_validate_json)
    if shape is None:
        return call
    request = checked(shape, {name: value for name, value in given.items() if value is not None})
    if method == "GET":
        return replace(call, params=request.model_dump(mode="json", exclude_unset=True))
    return replace(call, body=request.model_dump_json(exclude_unset=True).encode())


def _at(collection: str, id: str) -> str:
    return f"{collection}/{quote(id, safe='').replace('.', '%2E') or '%20'}"


def publish(
    user_id: str,
    session_id: str,
    messages: Iterable[AnyMessage] | AnyMessage,
    *,
    space: str | None = None,
) -> Call[replies.Published]:
    """Hand over turns to be remembered. Returns once they are durable."""
    return _call(
        "POST", "turns", replies.Published, requests.Publish,
        user_id=user_id, session_id=session_id, space=space, messages=identified(messages),
    )  # fmt: skip


def flush(user_id: str | None = None, *, timeout_s: float = 30) -> Call[replies.Flushed]:
    """Wait until all that has been published is indexed, and distilled or parked."""
    call = _call("POST", "flush", replies.Flushed, requests.Flush, **locals())
    return replace(call, timeout_s=timeout_s + 30)


def recall(
    user_id: str,
    query: str,
    *,
    space: str | None = None,
    include: Sequence[str] | None = None,
    where: Where | None = None,
    speaker: str | None = None,
    session_id: str | None = None,
    history: Iterable[AnyMessage] | None = None,
    mode: Mode | None = None,
    limit: int | None = None,
    max_tokens: int | None = None,
    tiers: Sequence[Tier] | None = None,
    kinds: Sequence[Kind] | None = None,
    since: When = None,
    until: When = None,
    now: When = None,
    reinforce: bool | None = None,
    scoring: Scoring | None = None,
    buffer_in_context: bool | None = None,
    only_context: bool | None = None,
) -> Call[replies.Recalled]:
    """The memories that bear on a query, and `context`: the same, ready for a prompt."""
    history = None if history is None else [*map(as_fields, history)]
    return _call("POST", "recall", replies.Recalled, requests.Recall, **locals())


def _as_json(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=str)
    return to_jsonable_python(value, serialize_unknown=True)


def with_memory(
    messages: Iterable[AnyMessage],
    user_id: str,
    session_id: str | None = None,
    *,
    space: str | None = None,
    include: Sequence[str] | None = None,
    where: Where | None = None,
    speaker: str | None = None,
    max_tokens: int | None = None,
    buffer_in_context: bool = False,
    timeout_s: float = 3,
) -> Call[list[Any]]:
    """A copy of the messages, with memory in the system prompt and in the user's last message.

    If Slowwave cannot answer, this logs a warning and returns the messages as they were.
    """
    chat = Chat(messages)
    if chat.trouble:
        log.warning("memory may be missing: %s", chat.trouble)
    # Left for the server to check, so that a bad id too means going without, and not failing.
    fields = {
        "user_id": user_id,
        "session_id": session_id,
        "space": space,
        "include": include,
        "where": where,
        "speaker": speaker,
        "query": chat.query[-limits.QUERY_CHARS :],
        "history": chat.history or None,  # a backend may send only the latest message
        "max_tokens": max_tokens,
        "buffer_in_context": buffer_in_context,
        "only_context": True,
        "in_tool_loop": chat.is_in_tool_loop,
    }

    def add_memory(body: bytes) -> list[Any]:
        reply = replies.Recalled.model_validate_json(body)
        return chat.including(reply.standing, reply.recalled)

    def go_without(error: SlowwaveError) -> list[Any]:
        log.warning("carrying on without memory: %s", error)
        return chat.given

    return Call(
        "POST",
        "/v1/recall",
        add_memory,
        body=json.dumps(fields, default=_as_json).encode(),
        timeout_s=timeout_s,
        may_retry=False,
        instead=go_without,
    )


def profile(user_id: str, *, space: str | None = None, as_of: When = None) -> Call[replies.Profile]:
    """The user's facts, preferences and constraints, now or as they stood at `as_of`."""
    return _call("GET", "profile", replies.Profile, requests.AsOf, **locals())


def graph(user_id: str, *, space: str | None = None, as_of: When = None) -> Call[replies.Graph]:
    """The profile as subjects, values and the relations between them."""
    return _call("GET", "graph", replies.Graph, requests.AsOf, **locals())


def memories(
    user_id: str,
    *,
    space: str | None = None,
    kind: Sequence[Kind] | None = None,
    tier: Tier | None = None,
    status: State | None = None,
    type: Type | None = None,
    pinned: bool | None = None,
    session_id: str | None = None,
    order: Literal["newest", "oldest"] | None = None,
    around: str | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[replies.Memories]:
    """A page of the user's memories, newest first; or of a session, in order or around a turn."""
    return _call("GET", "memories", replies.Memories, requests.ListMemories, **locals())


def sessions(
    user_id: str, *, space: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[replies.Sessions]:
    """A page of the user's sessions, newest first."""
    return _call("GET", "sessions", replies.Sessions, requests.ListSessions, **locals())


def spaces(user_id: str) -> Call[replies.Spaces]:
    """The spaces in which the user has memories."""
    return _call("GET", "spaces", replies.Spaces, requests.OfUser, **locals())


def users(
    prefix: str = "",
    *,
    search: str | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[replies.Users]:
    """A page of the tenant's users."""
    return _call("GET", "users", replies.Users, requests.ListUsers, **locals())


def remember(
    user_id: str,
    text: str,
    *,
    kind: Kind = "fact",
    type: Type | None = None,
    at: When = None,
    importance: float | None = None,
    pinned: bool | None = None,
    subject: str | None = None,
    attribute: str | None = None,
    value: str | None = None,
    cites: Sequence[str] | None = None,
    space: str | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> Call[replies.Memory]:
    """Write one memory."""
    call = _call("POST", "memories", replies.Memory, requests.Remember, **locals())
    return replace(call, may_retry=kind != "episode")  # a statement written twice is merged


def remember_many(
    user_id: str, memories: Iterable[Mapping[str, Any]], *, space: str | None = None
) -> Call[replies.Written]:
    """Write up to 1,000, each with `remember`'s fields and, to be safe to send again, an `id`."""
    memories = [
        {**each, "id": generated_id()}
        if isinstance(each, Mapping) and each.get("id") is None
        else each
        for each in memories
    ]
    call = _call("POST", "memories/batch", replies.Written, requests.Batch, **locals())
    return replace(call, timeout_s=SLOW_CALL_S)


def memory(id: str) -> Call[replies.MemoryDetail]:
    """One memory, with its history and its source turns."""
    return _call("GET", _at("memories", id), replies.MemoryDetail)


def change(
    id: str,
    *,
    text: str | None = None,
    subject: str | None = None,
    attribute: str | None = None,
    value: str | None = None,
    pinned: bool | None = None,
    importance: float | None = None,
    status: State | None = None,
) -> Call[replies.Memory]:
    """Correct, pin, reweigh or restore one memory."""
    changes = {name: given for name, given in locals().items() if name != "id"}
    return _call("PATCH", _at("memories", id), replies.Memory, requests.Change, **changes)


def forget(id: str) -> Call[replies.Erased]:
    """Forget one memory, for good."""
    return _call("DELETE", _at("memories", id), replies.Erased)


def find_to_forget(
    user_id: str, query: str, *, space: str | None = None
) -> Call[replies.Forgotten]:
    """The turns and other memories on a topic, to offer for `forget_many`. Nothing changes."""
    return _call("POST", "forget", replies.Forgotten, requests.Forget, **locals())


def forget_many(
    user_id: str, ids: Sequence[str], *, space: str | None = None
) -> Call[replies.Forgotten]:
    """Forget these memories of the user's, for good."""
    call = _call("POST", "forget", replies.Forgotten, requests.Forget, **locals())
    return replace(call, timeout_s=SLOW_CALL_S)


def erase(
    user_id: str,
    session_id: str | None = None,
    turn_id: str | None = None,
    *,
    space: str | None = None,
) -> Call[replies.Erased]:
    """Erase a user, one of their spaces or sessions, or one turn."""
    call = _call("POST", "erase", replies.Erased, requests.Erase, **locals())
    return replace(call, timeout_s=SLOW_CALL_S)


def preview(
    user_id: str,
    session_id: str | None = None,
    turn_id: str | None = None,
    *,
    space: str | None = None,
    ids: Sequence[str] | None = None,
) -> Call[replies.Consequences]:
    """What `erase`, or with `ids` `forget_many`, would do. Nothing changes."""
    call = _call("POST", "preview", replies.Consequences, requests.Preview, **locals())
    return replace(call, timeout_s=SLOW_CALL_S)


def changes(
    cursor: str | None = None, *, limit: int | None = None, wait_s: float = 0
) -> Call[replies.Changes]:
    """What has become of the tenant's statements since the cursor, oldest first. Ids only."""
    call = _call("GET", "changes", replies.Changes, requests.ListChanges, **locals())
    return replace(call, timeout_s=wait_s + 30)


def sweep(
    user_id: str | None = None, *, dry_run: bool = False, now: When = None
) -> Call[replies.Swept]:
    """Apply promotion and fading now; or, in a dry run, see what would change by a date."""
    call = _call("POST", "sweep", replies.Swept, requests.Sweep, **locals())
    return replace(call, timeout_s=SLOW_CALL_S)


def replay(user_id: str | None = None) -> Call[replies.Queued]:
    """Queue parked work again."""
    call = _call("POST", "replay", replies.Queued, requests.ForUser, **locals())
    return replace(call, timeout_s=SLOW_CALL_S)


def redistil(user_id: str | None = None) -> Call[replies.Queued]:
    """Queue the turns that the distiller now in use has not read."""
    call = _call("POST", "redistil", replies.Queued, requests.ForUser, **locals())
    return replace(call, timeout_s=SLOW_CALL_S)


def parked(user_id: str | None = None) -> Call[replies.ParkedWork]:
    """The work that is parked, and why."""
    return _call("GET", "parked", replies.ParkedWork, requests.ForUser, **locals())


def rejections(user_id: str) -> Call[replies.Rejections]:
    """What code lately refused of the model's answers about a user, and why. Newest first."""
    return _call("GET", "rejections", replies.Rejections, requests.OfUser, **locals())


def discard(parked_id: str) -> Call[replies.Done]:
    """Throw away one piece of parked work."""
    return _call("DELETE", _at("parked", parked_id), replies.Done)


def status() -> Call[replies.Status]:
    """The backlog, parked work, the last sweep and the model's use."""
    return _call("GET", "status", replies.Status)


def extraction() -> Call[requests.Extraction]:
    """The tenant's instructions and fields for the model."""
    return _call("GET", "extraction", requests.Extraction)


def set_extraction(
    instructions: str = "", fields: Sequence[Mapping[str, Any] | requests.OwnField] = ()
) -> Call[requests.Extraction]:
    """Tell the model what matters in this tenant's domain, in the place of what it was told."""
    return _call("PUT", "extraction", requests.Extraction, requests.Extraction, **locals())


def create_key(
    *,
    tenant: str | None = None,
    scopes: Sequence[Scope] | None = None,
    name: str | None = None,
    user_id: str | None = None,
    may_forget: bool | None = None,
) -> Call[replies.Key]:
    """Make an API key. Its secret is shown this once."""
    return replace(_call("POST", "keys", replies.Key, requests.NewKey, **locals()), may_retry=False)


def keys() -> Call[replies.Keys]:
    """The API keys, without their secrets."""
    return _call("GET", "keys", replies.Keys)


def revoke_key(key_id: str) -> Call[replies.Done]:
    """Revoke an API key, at once."""
    return _call("DELETE", _at("keys", key_id), replies.Done)


def sign_in() -> Call[replies.SignIn]:
    """A link that opens the console, signed in. It takes the server's admin key."""
    return _call("POST", "sign-in", replies.SignIn)


def restore(lines: bytes, *, first_line: int = 1) -> Call[replies.Restored]:
    """Restore some whole lines of an export."""
    call = _call("POST", "restore", replies.Restored)
    return replace(call, body=lines, params={"first_line": first_line}, timeout_s=SLOW_CALL_S)
