"""Serves the console. Its files' addresses hold their digest, so a browser may keep them."""

from hashlib import sha256
from pathlib import Path
from string import Template

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

FOLDER = Path(__file__).parents[1] / "console"


class ImmutableFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "max-age=31536000, immutable"
        return response


def routes() -> list[BaseRoute]:
    files = sorted(path for path in FOLDER.rglob("*") if path.is_file())
    digest = sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
    # Without these, a browser learns of each module only from the one that imports it.
    preloads = "".join(
        f'<link rel="modulepreload" href="{digest}/{path.relative_to(FOLDER).as_posix()}" />'
        for path in files
        if path.suffix == ".js"
    )
    template = Template((FOLDER / "index.html").read_text())
    page = template.substitute(digest=digest, preloads=preloads)

    async def index(_: Request) -> Response:
        return HTMLResponse(page)

    return [
        Route("/console/", index),
        Mount(f"/console/{digest}", ImmutableFiles(directory=FOLDER)),
    ]
