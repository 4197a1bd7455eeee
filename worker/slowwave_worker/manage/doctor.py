"""Checks each part, and says how to mend it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from slowwave_worker.distil.drafts import Distiller
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import Misconfigured, SlowwaveError
from slowwave_worker.manage.model_checks import check_embedder, check_model
from slowwave_worker.settings import Settings
from slowwave_worker.storage import diagnosis
from slowwave_worker.storage.folder import check_folder

Checks = dict[str, Callable[[], str]]


class Finding(NamedTuple):
    part: str
    ok: bool
    detail: str


def _scaled_checks(settings: Settings) -> Checks:
    return {
        "redis": lambda: diagnosis.check_redis(settings),
        "qdrant": lambda: diagnosis.check_qdrant(settings),
    }


def _embedded_checks(settings: Settings, data: Path) -> Checks:
    def check_redis() -> str:
        if not settings.redis_url:
            raise Misconfigured(f"No server is running on {data}. Start one with `slowwave serve`.")
        return diagnosis.check_redis(settings)

    return {
        "redis": check_redis,
        "qdrant": lambda: "Edge, in the server's process",
        "folder": lambda: check_folder(data),
        "disk": lambda: diagnosis.check_disk(data),
    }


def examine(
    settings: Settings,
    make_encoder: Callable[[Settings], Encoder],
    make_distiller: Callable[[Settings], Distiller],
    data: Path | None,  # the folder, if it is embedded
) -> Iterator[Finding]:
    """Each part is built only for its own check, so that one fault hides no other."""
    checks = (_embedded_checks(settings, data) if data else _scaled_checks(settings)) | {
        "embedder": lambda: check_embedder(settings, make_encoder(settings)),
        "model": lambda: check_model(settings, make_distiller(settings)),
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check())
        except SlowwaveError as error:
            yield Finding(part, False, str(error))
