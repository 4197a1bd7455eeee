"""Commands that look after a running service."""

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slowwave_api.cli import options, terminal
from slowwave_api.cli.options import AnyUser, Data, Json, connect

if TYPE_CHECKING:
    from slowwave.replies import Key

app = typer.Typer()
keys = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
app.add_typer(keys, name="keys")


@app.command()
def status(json: Json = False, data: Data = None) -> None:
    """Show the backlog, parked work, the last sweep and the model's use."""
    terminal.counts(connect(data).status(), json)


@app.command()
def console(data: Data = None) -> None:
    """Print a link that opens the console, signed in."""
    client = connect(data)
    print(client.url + client.sign_in().path)


@app.command()
def flush(user: AnyUser = None, timeout: float = 60, json: Json = False, data: Data = None) -> None:
    """Wait until all that was published is indexed and distilled."""
    reply = connect(data).flush(user, timeout_s=timeout)
    terminal.counts(reply, json)
    raise typer.Exit(not reply.done)


@app.command()
def sweep(
    user: AnyUser = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Change nothing.")] = False,
    now: Annotated[
        str | None, typer.Option(help="With --dry-run: look ahead to this date.")
    ] = None,
    json: Json = False,
    data: Data = None,
) -> None:
    """Apply promotion and fading now, or see what would change by a date."""
    terminal.counts(connect(data).sweep(user, dry_run=dry_run, now=now), json)


@app.command()
def parked(
    user: AnyUser = None,
    discard: Annotated[str | None, typer.Option(metavar="ID", help="Throw this one away.")] = None,
    json: Json = False,
    data: Data = None,
) -> None:
    """List the work that failed and was set aside."""
    client = connect(data)
    if discard:
        client.discard(discard)
    reply = client.parked(user)
    if json:
        return terminal.as_json(reply)
    rows = (
        (w.id, f"{w.at:%Y-%m-%d %H:%M}", w.user_id, w.stage, w.turns, w.reason)
        for w in reply.parked
    )
    return terminal.table(
        ("id", "at", "user", "stage", "turns", "reason"), rows, empty="Nothing is parked."
    )


@app.command()
def rejections(user: options.User, json: Json = False, data: Data = None) -> None:
    """List what code lately refused of the model's answers about a user, and why."""
    reply = connect(data).rejections(user)
    if json:
        return terminal.as_json(reply)
    rows = ((f"{r.at:%Y-%m-%d %H:%M}", r.detail, r.quote, r.text) for r in reply.rejections)
    return terminal.table(("at", "reason", "quote", "text"), rows, empty="Nothing was rejected.")


@app.command()
def changes(
    cursor: Annotated[str | None, typer.Option(help="Go on from an earlier page.")] = None,
    wait: Annotated[float, typer.Option(help="Seconds to wait for a change.")] = 0,
    json: Json = False,
    data: Data = None,
) -> None:
    """List what has become of the tenant's statements, oldest first."""
    reply = connect(data).changes(cursor, wait_s=wait)
    if json:
        return terminal.as_json(reply)
    if reply.missed:
        terminal.complain("some changes after that cursor have fallen off the feed")
    rows = (
        (f"{c.at:%Y-%m-%d %H:%M}", c.change, c.user_id, c.space, c.memory_id) for c in reply.changes
    )
    terminal.table(("at", "change", "user", "space", "memory"), rows, empty="No changes.")
    return print(f"Next: --cursor {reply.next_cursor}")


@app.command()
def replay(user: AnyUser = None, json: Json = False, data: Data = None) -> None:
    """Queue parked work again."""
    reply = connect(data).replay(user)
    terminal.as_json(reply) if json else print(f"Queued {reply.turns:,} turns.")


@app.command()
def redistil(user: AnyUser = None, json: Json = False, data: Data = None) -> None:
    """Have the distiller now in use read the turns that another one read."""
    reply = connect(data).redistil(user)
    terminal.as_json(reply) if json else print(f"Queued {reply.turns:,} turns.")


@app.command()
def doctor(json: Json = False, data: Data = None) -> None:
    """Check the stores, the data folder, the embedder and the model, and say how to mend each."""
    from slowwave_worker.clients import make_distiller, make_encoder
    from slowwave_worker.manage.doctor import examine

    settings = options.settings()
    embedded = options.is_embedded(data, settings)
    if embedded:
        settings = settings.model_copy(update={"redis_url": options.saved(data, "redis.url")})
    findings = list(
        examine(settings, make_encoder, make_distiller, options.folder(data) if embedded else None)
    )
    if json:
        print(dumps({"findings": [finding._asdict() for finding in findings]}))
    else:
        rows = ((f.part, "ok" if f.ok else "FAULT", f.detail) for f in findings)
        terminal.table(("part", "state", "detail"), rows)
    raise typer.Exit(not all(finding.ok for finding in findings))


@app.command()
def extraction(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="JSON to save in their place."),
    ] = None,
    data: Data = None,
) -> None:
    """Show the tenant's instructions and fields for the model, or replace them."""
    client = connect(data)
    if file:
        client.set_extraction(**dict(options.extraction_in(file)))
    terminal.as_json(client.extraction())


def _rights(key: Key) -> str:
    return ", ".join([*key.scopes, *["forget"] * key.may_forget])


@keys.command("create")
def create_key(
    tenant: Annotated[str | None, typer.Option(help="The default is your own key's.")] = None,
    scope: Annotated[
        list[str] | None,
        typer.Option(
            "--scope",
            "--scopes",
            help="Of publish, recall and admin, joined by commas.  [default: publish,recall]",
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
    user: AnyUser = None,
    may_forget: Annotated[
        bool, typer.Option("--may-forget", help="Let it forget by topic, without being admin.")
    ] = False,
    json: Json = False,
    data: Data = None,
) -> None:
    """Make a key, and print its secret this once."""
    key = connect(data).create_key(
        tenant=tenant, scopes=options.listed(scope), name=name, user_id=user, may_forget=may_forget
    )
    if json:
        return terminal.as_json(key)
    whom = f" for user {key.user_id!r}" if key.user_id else ""
    typer.echo(
        f"Key {key.id} may {_rights(key)}{whom} in tenant {key.tenant}. Keep it now:", err=True
    )
    return print(key.secret)


@keys.command("list")
def list_keys(json: Json = False, data: Data = None) -> None:
    """List the keys, without their secrets."""
    reply = connect(data).keys()
    if json:
        return terminal.as_json(reply)
    rows = (
        (k.id, k.tenant, k.user_id, _rights(k), k.created_at.date(), k.name) for k in reply.keys
    )
    return terminal.table(("id", "tenant", "user", "may", "made", "name"), rows, empty="No keys.")


@keys.command("revoke")
def revoke_key(key_id: str, json: Json = False, data: Data = None) -> None:
    """Revoke a key, at once."""
    reply = connect(data).revoke_key(key_id)
    terminal.as_json(reply) if json else print("Revoked.")
