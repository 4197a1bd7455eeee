"""Commands that move data in and out, and rebuild the store."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slowwave_api.cli import options, terminal
from slowwave_api.cli.options import AnyUser, Data, Json, Yes, connect

if TYPE_CHECKING:
    from slowwave_worker.bootstrap import Services

app = typer.Typer()


@contextmanager
def _bar(title: str) -> Iterator[Callable[[int, int], None]]:
    with terminal.progress() as bars:
        bar = bars.add_task(title, total=None)
        yield lambda done, total: bars.update(bar, completed=done, total=total)


@app.command("import")
def import_chats(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, allow_dash=True)],
    user: Annotated[
        str | None, typer.Option("--user", "-u", help="Whose it is.  [default: as the file says]")
    ] = None,
    space: Annotated[str | None, typer.Option(help="Keep it in this space.")] = None,
    encoding: Annotated[str | None, typer.Option(help="If not Unicode: cp1252, say.")] = None,
    day_first: Annotated[
        bool | None,
        typer.Option(
            "--day-first/--month-first", help="How to read 01/02/2025.", show_default=False
        ),
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait until it is all distilled.")] = True,
    yes: Yes = False,
    json: Json = False,
    data: Data = None,
) -> None:
    """Bring in chats or memories: a product's export, JSON, JSON Lines or CSV. - reads a pipe."""
    from slowwave_api.imports.files import open_source
    from slowwave_api.imports.history import survey
    from slowwave_api.imports.importer import Importer, estimate

    client = connect(data)
    importer = Importer(client, terminal.complain, space)
    with open_source(file, encoding) as source:
        with _bar("Checking") as progress:
            history = survey(source, day_first, progress)
        history.check_owners(user)
        distiller = client.flush(user or history.users[0], timeout_s=0).distiller
        if distiller.startswith("llm:"):
            calls, tokens = estimate(history)
            typer.echo(
                f"Expect about {tokens:,} prompt tokens in {calls:,} calls to {distiller[4:]}.",
                err=True,
            )
            if not yes and sys.stdin.isatty():
                typer.confirm("Go on?", abort=True, err=True)
        with _bar("Reading") as progress:
            report = importer.send(history, user, progress)
    if wait:
        with _bar("Remembering") as progress:
            importer.wait(progress)
    terminal.counts(report, json)
    raise typer.Exit(bool(report.bad_records or report.parked))


@app.command()
def export(
    file: Annotated[
        Path | None, typer.Argument(dir_okay=False, help="[default: standard output]")
    ] = None,
    user: AnyUser = None,
    space: options.OnlySpace = None,
    data: Data = None,
) -> None:
    """Write everything but vectors as JSON Lines, for one user or all."""
    from slowwave_api.backup import export_to

    client = connect(data)
    if file is None or str(file) == "-":
        return export_to(client, user, space, sys.stdout.buffer)
    # Written aside and moved into place, so that a failed export never replaces a good one.
    draft = file.with_name(file.name + ".partial")
    draft.touch(mode=0o600)
    try:
        with draft.open("wb") as out:
            export_to(client, user, space, out)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    return None


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, allow_dash=True)],
    json: Json = False,
    data: Data = None,
) -> None:
    """Read an export back in. It can be run again: nothing is doubled or overwritten."""
    from slowwave_api.backup import restore_from

    piped = str(file) == "-"
    size = 0 if piped else file.stat().st_size
    with (
        nullcontext(sys.stdin.buffer) if piped else file.open("rb") as source,
        _bar("Restoring") as progress,
    ):
        reply = restore_from(connect(data), source, lambda done: progress(done, max(size, done)))
    terminal.counts(reply, json)


@contextmanager
def _stores(data: Path | None, salvage: bool = False) -> Iterator[Services]:
    from slowwave_worker import bootstrap
    from slowwave_worker.errors import Misconfigured

    settings, folder = options.settings(), options.folder(data)
    own = options.is_embedded(data, settings)
    if own and not any((folder / name).exists() for name in ("qdrant", "redis")):
        raise Misconfigured(f"{folder} holds no store: name the folder with --data")
    with (
        bootstrap.open_embedded(folder, settings, salvage=salvage)
        if own
        else bootstrap.connect(settings) as opened
    ):
        yield opened


@app.command()
def reindex(data: Data = None) -> None:
    """Embed everything again with SLOWWAVE_EMBEDDER. Resumes if interrupted."""
    with _stores(data) as services, _bar("Embedding") as progress:
        services.reindexer.reindex(progress)
    print(
        f"The store now uses {services.settings.embedder}. Start Slowwave again with that setting."
    )


@app.command()
def compact(
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Keep what can be read of a damaged folder.")
    ] = False,
    data: Data = None,
) -> None:
    """Rewrite the store's files, so that no byte of what was erased is left."""
    with _stores(data, salvage) as services, _bar("Compacting") as progress:
        services.reindexer.compact(progress)
    print("Compacted. Start Slowwave again.")
