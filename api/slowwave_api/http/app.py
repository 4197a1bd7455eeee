"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.routing import Route

from slowwave.replies import Done
from slowwave_api.http import admin, chat, console, errors, mcp, memories
from slowwave_api.http.gate import Gate
from slowwave_worker.bootstrap import Services
from slowwave_worker.errors import Unavailable
from slowwave_worker.manage.prometheus import Collector

SAVE_METRICS_S = 1


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The spec, with the key that the gate asks for."""
        spec = super().openapi()
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in spec["paths"].items():
            for operation in operations.values():
                operation["security"] = [{"key": []}] if path.startswith("/v1/") else []
        return spec


def create_app(services: Services) -> FastAPI:
    async def save_metrics() -> None:
        while True:
            await asyncio.sleep(SAVE_METRICS_S)
            with suppress(Unavailable):
                await asyncio.to_thread(services.metrics.save)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        saving = asyncio.create_task(save_metrics())
        yield
        saving.cancel()

    app = Api(
        title="Slowwave",
        summary="Long-term memory for chat backends.",
        version=version("slowwave"),
        lifespan=lifespan,
        docs_url=None,  # both of these load their scripts from other hosts
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError), errors.handle),
    )
    app.add_middleware(Gate, services=services)
    for routes in (chat, memories, admin):
        app.include_router(
            routes.router, prefix="/v1", responses=errors.documented(400, 401, 403, 413, 422, 503)
        )

    @app.get("/healthz", tags=["health"])
    async def healthz() -> Done:
        """The process is up."""
        return Done()

    @app.get("/readyz", tags=["health"], responses=errors.documented(503))
    def readyz() -> Done:
        """Redis and Qdrant both answer."""
        services.ping()
        return Done()

    @app.get(
        "/metrics",
        tags=["health"],
        response_class=PlainTextResponse,
        responses=errors.documented(503),
    )
    def metrics() -> Response:
        """Prometheus metrics: the totals of every process, with no tenant or user in them."""
        return Response(
            generate_latest(Collector(services.monitor)), media_type=CONTENT_TYPE_LATEST
        )

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("console/")

    app.router.routes.append(Route(mcp.PATH, mcp.McpEndpoint()))
    app.router.routes += console.routes()
    return app
