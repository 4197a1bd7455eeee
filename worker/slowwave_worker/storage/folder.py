"""The embedded server's data folder: its Redis, its Qdrant Edge shards and its admin key."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import SecretStr

from slowwave_worker.errors import Misconfigured
from slowwave_worker.settings import Settings
from slowwave_worker.storage.format import FORMAT, refuse_if_newer
from slowwave_worker.storage.redis.keyring import new_secret
from slowwave_worker.storage.redis.private import PrivateRedis, write_private


class Folder(NamedTuple):
    settings: Settings  # with the folder's Redis and admin key
    shards: Path


@contextmanager
def open_folder(data: Path, settings: Settings) -> Iterator[Folder]:
    # Checked first, from a plain file, because merely opening either engine writes to its files.
    if (stamp := data / "format").exists():
        refuse_if_newer(int(stamp.read_text()), str(data))
    data.mkdir(parents=True, exist_ok=True)
    data.chmod(0o700)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(data / "lock", timeout=0, mode=0o600))
        except Timeout:
            raise Misconfigured(f"another Slowwave is running on {data}: stop it first") from None
        write_private(stamp, f"{FORMAT}\n")
        redis = stack.enter_context(PrivateRedis(data))
        given = {"redis_url": redis.url, "admin_key": settings.admin_key or _admin_key(data)}
        yield Folder(settings.model_copy(update=given), data / "qdrant")


def _admin_key(data: Path) -> SecretStr:
    if not (path := data / "admin.key").exists():
        write_private(path, new_secret() + "\n")
    return SecretStr(path.read_text().strip())
