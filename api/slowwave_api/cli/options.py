"""The options that several commands share, and the server that they lead to."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from slowwave import Client
    from slowwave.requests import Extraction
    from slowwave_worker.settings import Settings

DEFAULT_DATA = Path("~/.slowwave")
DEFAULT_PORT = 8420

Data = Annotated[
    Path | None,
    typer.Option(
        envvar="SLOWWAVE_DATA", help=f"The embedded server's folder.  [default: {DEFAULT_DATA}]"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
User = Annotated[str, typer.Option("--user", "-u", help="The user's id.")]
AnyUser = Annotated[str | None, typer.Option("--user", "-u", help="Only this user.")]
OnlySpace = Annotated[str | None, typer.Option("--space", help="Only this space.")]
SeenFrom = Annotated[
    str | None, typer.Option("--space", help="Add this space to what has none; * for all.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def listed(given: list[str] | None) -> Any:
    """The values of an option that may be repeated, or joined by commas."""
    return [one.strip() for joined in given for one in joined.split(",")] if given else None


def extraction_in(file: Path) -> Extraction:
    """A JSON file's `instructions` and `fields`."""
    from pydantic import ValidationError

    from slowwave.problems import SlowwaveError, explain
    from slowwave.requests import Extraction

    try:
        return Extraction.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise SlowwaveError(explain(error.errors())) from None


def folder(data: Path | None) -> Path:
    return (data or DEFAULT_DATA).expanduser().absolute()


def saved(data: Path | None, name: str) -> str | None:
    """A line that the server now running on a folder wrote there.

    In a copy of the folder, or once the server has stopped, its addresses lead to another's.
    """
    from slowwave_worker.storage.files import is_locked

    path = folder(data) / name
    is_current = is_locked(folder(data) / "lock") and path.exists()
    return path.read_text("latin-1").strip() if is_current else None


def connect(data: Path | None) -> Client:
    from slowwave import Client

    return Client(*find_server(data), retries=1)


def find_server(data: Path | None) -> tuple[str, str]:
    """The URL and key of the server on --data, else at SLOWWAVE_URL, else on the default folder."""
    from slowwave_worker.errors import Misconfigured, Unavailable

    own = saved(data, "api.url")
    from_environment = os.environ.get("SLOWWAVE_DATA")
    is_named_by_option = data is not None and data != (from_environment and Path(from_environment))
    url = own if is_named_by_option else os.environ.get("SLOWWAVE_URL", "").rstrip("/") or own
    if not url:
        advice = (
            "Start one with `slowwave serve`, name its folder with --data, or set SLOWWAVE_URL and "
            "SLOWWAVE_API_KEY."
        )
        if (folder(data) / "api.url").exists():
            raise Unavailable("No server", f"is running on {folder(data)}. {advice}")
        raise Misconfigured(f"no server has run on {folder(data)}. {advice}")
    # The folder's key is for the folder's server, and is never sent to another.
    is_own = url.replace("//localhost:", "//127.0.0.1:") == own
    key = os.environ.get("SLOWWAVE_API_KEY") or os.environ.get("SLOWWAVE_ADMIN_KEY")
    if not (key := key or (saved(data, "admin.key") if is_own else None)):
        raise Misconfigured("set SLOWWAVE_API_KEY")
    return url, key


def settings() -> Settings:
    """The settings, with logging set up by them."""
    from slowwave_worker.logs import configure_logging
    from slowwave_worker.settings import load_settings

    loaded = load_settings()
    configure_logging(loaded.log_level)
    return loaded


def is_embedded(data: Path | None, loaded: Settings) -> bool:
    """For commands that open the stores themselves: a folder, unless the environment names both."""
    return data is not None or not (loaded.redis_url and loaded.qdrant_url)
