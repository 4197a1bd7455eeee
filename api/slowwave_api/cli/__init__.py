"""The `slowwave` command. Commands import what they need when run, so that `--help` is instant."""

import os
import sys
from typing import Annotated

import typer

from slowwave_api.cli import admin, distil, memory, running, storage
from slowwave_api.cli.terminal import complain

FAILED, BAD_INPUT, UNREACHABLE, REFUSED = 1, 2, 3, 4

HINTS = {
    "unreachable": ". Is it running? Start it with `slowwave serve`, or set SLOWWAVE_URL.",
    "forbidden": ". Unset SLOWWAVE_API_KEY to use the embedded server's admin key.",
}

app = typer.Typer(
    help="Long-term memory for chat backends.\n\nExit codes: 0 done, 1 failed or partly done, "
    "2 bad input or settings, 3 the server or a store is down, 4 the key was refused.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for commands in (running, memory, admin, distil, storage):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("slowwave"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _exit_code(error: Exception) -> int | None:
    """The code for an ordinary mistake or outage; None for a bug, which keeps its traceback."""
    from slowwave import SlowwaveError
    from slowwave_worker import errors

    match error:
        case SlowwaveError(code="unreachable" | "unavailable") | errors.Unavailable():
            return UNREACHABLE
        case SlowwaveError(code="unauthorized" | "forbidden"):
            return REFUSED
        case SlowwaveError(code="invalid") | errors.SlowwaveError() | OSError():
            return BAD_INPUT
        case SlowwaveError():
            return FAILED
    return None


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # The matrices here are tiny, and BLAS's idle threads would spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except Exception as error:
        if (code := _exit_code(error)) is None:
            raise
        complain(f"{error}{HINTS.get(getattr(error, 'code', ''), '')}")
        sys.exit(code)
