"""The command that shows what a model makes of a chat."""

from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slowwave_api.cli import options, terminal

if TYPE_CHECKING:
    from slowwave_worker.manage.trial import Trial

app = typer.Typer()


@app.command()
def distil(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    segments: Annotated[int, typer.Option(min=1, help="Stop after this many.")] = 3,
    extraction: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="JSON: instructions and fields to try."),
    ] = None,
) -> None:
    """Show what the model is asked of a chat, its answer, and what is kept. Stores nothing."""
    from slowwave.requests import Extraction
    from slowwave_api.imports.importer import chats
    from slowwave_worker.clients import make_distiller
    from slowwave_worker.errors import Invalid
    from slowwave_worker.manage.trial import trials

    settings, number = options.settings(), 0
    distiller = make_distiller(settings)
    guidance = options.extraction_in(extraction) if extraction else Extraction()
    results = trials(
        chats(file, terminal.complain), distiller, guidance, settings, datetime.now(UTC)
    )
    for number, trial in enumerate(islice(results, segments), 1):
        print(f"\n=== Segment {number}, read by {terminal.plain(distiller.name)}")
        _print_exchanges(trial)
        if trial.error:
            terminal.complain(trial.error)
            raise typer.Exit(1)
        _print_outcome(trial)
    if not number:
        raise Invalid(None, f"{file.name} holds no messages to distil")


def _print_exchanges(trial: Trial) -> None:
    for exchange in trial.exchanges:
        parts = [(f"Request, {each['role']}", each["content"]) for each in exchange.messages]
        tokens = f"{exchange.prompt_tokens:,} tokens in, {exchange.completion_tokens:,} out"
        for heading, text in (*parts, (f"Answer ({tokens})", exchange.reply)):
            print(f"\n--- {heading}", *map(terminal.plain, text.split("\n")), sep="\n")


def _print_outcome(trial: Trial) -> None:
    from slowwave_worker.domain.rejection import REASONS

    kept: list[tuple[str, ...]] = [
        (
            each.kind,
            each.attribute or "",
            ", ".join(map(str, each.happened)),
            each.sources[0].quote,
            each.text,
        )
        for each in trial.statements
    ]
    kept += (("episode", "", "", "", text) for text in trial.episodes)
    terminal.table(("kind", "attribute", "date", "quote", "text"), kept, "Kept", "Nothing.")
    rejected = ((REASONS[each.reason], each.quote, each.text) for each in trial.rejections)
    terminal.table(("reason", "quote", "text"), rejected, "Rejected", "Nothing.")
