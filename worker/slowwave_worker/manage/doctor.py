"""Checks each part, and says how to mend it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from slowwave_worker.distil.drafts import Distiller
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import SlowwaveError
from slowwave_worker.manage.model_checks import check_embedder, check_model
from slowwave_worker.settings import Settings
from slowwave_worker.storage import diagnosis


class Finding(NamedTuple):
    part: str
    ok: bool
    detail: str


def examine(
    settings: Settings,
    make_encoder: Callable[[Settings], Encoder],
    make_distiller: Callable[[Settings], Distiller],
    *,
    embedded: bool,
) -> Iterator[Finding]:
    """Each part is built only for its own check, so that one fault hides no other."""
    checks: dict[str, Callable[[], str]] = {
        "redis": lambda: diagnosis.check_redis(settings),
        "qdrant": lambda: (
            "Edge, in the server's process" if embedded else diagnosis.check_qdrant(settings)
        ),
        "embedder": lambda: check_embedder(settings, make_encoder(settings)),
        "model": lambda: check_model(settings, make_distiller(settings)),
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check())
        except SlowwaveError as error:
            yield Finding(part, False, str(error))
