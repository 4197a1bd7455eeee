"""Commands that read and change a user's memory."""

from json import loads
from typing import Annotated, Any

import typer

from slowwave_api.cli import terminal
from slowwave_api.cli.options import (
    AnyUser,
    Data,
    Json,
    OnlySpace,
    SeenFrom,
    User,
    Yes,
    connect,
    listed,
)

app = typer.Typer()


def _option(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help)


Kinds = Annotated[list[str] | None, _option("turn, episode, note, fact, preference or constraint.")]
Limit = Annotated[int | None, _option("At most this many.", "--limit", "-n")]
Cursor = Annotated[str | None, _option("Go on from an earlier page.")]


def _filter(where: str | None) -> Any:
    try:
        return loads(where) if where else None
    except ValueError, RecursionError:
        raise typer.BadParameter("it is not JSON", param_hint="--where") from None


def _offer_more(cursor: str | None) -> None:
    if cursor:
        print(f"More: --cursor {cursor}")


@app.command()
def recall(
    query: str,
    user: User,
    space: SeenFrom = None,
    include: Annotated[list[str] | None, _option("Rank this user's memories too.")] = None,
    where: Annotated[str | None, _option('A filter on metadata, such as {"repo": "api"}.')] = None,
    speaker: Annotated[str | None, _option("Who is asking, of several people.")] = None,
    session: Annotated[str | None, _option("Add this session's latest turns.")] = None,
    mode: Annotated[str | None, _option("execution, planning or brainstorming.")] = None,
    kind: Kinds = None,
    limit: Limit = None,
    now: Annotated[str | None, _option("Ask as from this date.")] = None,
    context: Annotated[bool, _option("Print the prompt-ready text.", "--context")] = False,
    json: Json = False,
    data: Data = None,
) -> None:
    """Show what a query brings back, with each score's terms. Counts as no use."""
    given: dict[str, Any] = {"mode": mode, "kinds": listed(kind), "where": _filter(where)}
    given |= {"space": space, "include": include, "speaker": speaker}
    reply = connect(data).recall(
        user, query, session_id=session, limit=limit, now=now, reinforce=False, **given
    )
    if json:
        terminal.as_json(reply)
    elif context:
        print(reply.context)
    else:
        terminal.scores(reply.memories)
        for title, found in (("Constraints", reply.constraints), ("Latest turns", reply.working)):
            if found:
                terminal.table(("", ""), ((terminal.said(m), m.text) for m in found), title)
        print("\nrel: relevance, imp: importance, str: strength, rec: recency, tier: tier weight")
        print(f"{reply.mode}, {reply.tokens} tokens{', cut short by the deadline' * reply.partial}")


@app.command()
def profile(
    user: User,
    space: SeenFrom = None,
    as_of: Annotated[str | None, _option("As it stood on this date.")] = None,
    json: Json = False,
    data: Data = None,
) -> None:
    """Show a user's facts, preferences and constraints."""
    reply = connect(data).profile(user, space=space, as_of=as_of)
    if json:
        return terminal.as_json(reply)
    rows = (
        (
            m.kind,
            m.subject,
            "not: " * m.negated + (m.attribute or ""),
            m.value or m.text,
            terminal.said(m),
            len(m.sources),
        )
        for m in reply.memories
    )
    columns = ("kind", "subject", "attribute", "value", "since", "sources")
    return terminal.table(columns, rows, empty="The profile is empty.")


@app.command()
def memories(
    user: User,
    space: OnlySpace = None,
    kind: Kinds = None,
    tier: Annotated[str | None, _option("working, episodic or semantic.")] = None,
    status: Annotated[str | None, _option("active, dormant or superseded.")] = None,
    session: Annotated[str | None, _option("Only this session.")] = None,
    order: Annotated[str | None, _option("newest first or, with --session, oldest.")] = None,
    around: Annotated[
        str | None, _option("The turns on both sides of the one with this id.")
    ] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    json: Json = False,
    data: Data = None,
) -> None:
    """List a user's memories, newest first."""
    given: dict[str, Any] = {"kind": listed(kind), "tier": tier, "status": status, "order": order}
    reply = connect(data).memories(
        user, space=space, session_id=session, around=around, limit=limit, cursor=cursor, **given
    )
    if json:
        return terminal.as_json(reply)
    rows = ((m.id, terminal.said(m), m.tier, terminal.label(m), m.text) for m in reply.memories)
    terminal.table(("id", "said", "tier", "kind", "text"), rows, empty="No memories.")
    return _offer_more(reply.next_cursor)


@app.command()
def sessions(
    user: User,
    space: OnlySpace = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    json: Json = False,
    data: Data = None,
) -> None:
    """List a user's sessions, newest first."""
    reply = connect(data).sessions(user, space=space, limit=limit, cursor=cursor)
    if json:
        return terminal.as_json(reply)
    rows = (
        (s.session_id, s.space, "undated" if s.undated else s.last_at.date(), s.turns, s.opening)
        for s in reply.sessions
    )
    terminal.table(("session", "space", "last heard", "turns", "text"), rows, empty="No sessions.")
    return _offer_more(reply.next_cursor)


@app.command()
def users(
    prefix: Annotated[str, typer.Argument()] = "",
    limit: Limit = 100,
    cursor: Cursor = None,
    json: Json = False,
    data: Data = None,
) -> None:
    """List users whose ids start with PREFIX."""
    reply = connect(data).users(prefix, limit=limit, cursor=cursor)
    if json:
        return terminal.as_json(reply)
    rows = ((u.user_id, u.records, u.last_at and u.last_at.date()) for u in reply.users)
    terminal.table(("user", "records", "last heard"), rows, empty="No users.")
    return _offer_more(reply.next_cursor)


@app.command()
def forget(
    memory_id: Annotated[str | None, typer.Argument()] = None,
    about: Annotated[str | None, _option("With --user: all that is on this topic.")] = None,
    user: AnyUser = None,
    space: OnlySpace = None,
    yes: Yes = False,
    json: Json = False,
    data: Data = None,
) -> None:
    """Forget one memory, or a user's memories on a topic, for good. Asks first."""
    client = connect(data)
    if memory_id and not (about or user or space):
        if not yes:
            text = terminal.plain(client.memory(memory_id).text[: terminal.CELL_CHARS])
            typer.confirm(f'Forget "{text}"?', abort=True, err=True)
        return terminal.counts(client.forget(memory_id), json)
    if memory_id or not (about and user):
        raise typer.BadParameter("give a memory's id, or else --user and --about")
    found = client.find_to_forget(user, about, space=space).memories
    if found and not yes:
        for memory in found:
            text = terminal.plain(memory.text[: terminal.CELL_CHARS])
            typer.echo(f"{terminal.said(memory)} {terminal.label(memory)}: {text}", err=True)
        typer.confirm(f"Forget these {len(found):,}?", abort=True, err=True)
    return terminal.counts(client.forget_many(user, [memory.id for memory in found]), json)


@app.command()
def erase(
    user: User,
    space: OnlySpace = None,
    session: Annotated[str | None, _option("Only this session.")] = None,
    turn: Annotated[str | None, _option("With --session: only this turn.")] = None,
    yes: Yes = False,
    json: Json = False,
    data: Data = None,
) -> None:
    """Erase a user, a space, a session or a turn, with all that came of it. Asks first."""
    client = connect(data)
    named = (("turn", turn), ("session", session), ("space", space), ("user", user))
    what = " of ".join(f"{noun} {id!r}" for noun, id in named if id is not None)
    if not yes:
        typer.confirm(f"Erase {what}? This cannot be undone.", abort=True, err=True)
    terminal.counts(client.erase(user, session, turn, space=space), json)
