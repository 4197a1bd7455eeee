"""The embedded server's data folder: its private Redis, its Edge shards and its admin key."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import SecretStr

from slowwave_worker.errors import Damaged, Misconfigured
from slowwave_worker.settings import Settings
from slowwave_worker.storage import damage
from slowwave_worker.storage.disk import Disk
from slowwave_worker.storage.files import is_locked, write_private
from slowwave_worker.storage.format import FORMAT, refuse_if_newer
from slowwave_worker.storage.qdrant.edge import EdgeClient
from slowwave_worker.storage.qdrant.shard import bytes_to_copy
from slowwave_worker.storage.redis.keyring import new_secret
from slowwave_worker.storage.redis.private import PrivateRedis

LOCK_PATIENCE_S = 0.5  # a command that asks whether a server is running holds it for a moment
WATCH_DISK_EVERY_S = 0.2


class Folder(NamedTuple):
    settings: Settings  # with the folder's Redis and admin key
    edge: EdgeClient
    disk: Disk


def disk_under(data: Path) -> Disk:
    return Disk(data, partial(bytes_to_copy, data / "qdrant"))


@contextmanager
def open_folder(data: Path, settings: Settings, *, salvage: bool = False) -> Iterator[Folder]:
    """With `salvage`, the stores are opened however damaged they are."""
    _refuse_unreadable(data)
    data.mkdir(parents=True, exist_ok=True)
    data.chmod(0o700)
    with _locked(data):
        if salvage:
            (data / "api.url").unlink(missing_ok=True)
        else:
            damage.refuse_damaged_stores(data)
        disk = disk_under(data)
        disk.require_bytes(0)
        if (data / "api.url").exists():  # in a copied folder, it is the original's address
            write_private(data / "api.url", "")
        write_private(data / "format", f"{FORMAT}\n")
        admin_key = settings.admin_key or _admin_key(data)
        with (
            closing(EdgeClient(data / "qdrant", disk.require_bytes)) as edge,
            PrivateRedis(data) as redis,
            _watching(disk, redis),
        ):
            edge.points_by_collection()  # so that a shard that Edge refuses is named now
            given = {"redis_url": redis.url, "admin_key": admin_key}
            yield Folder(settings.model_copy(update=given), edge, disk)


def check_folder(data: Path) -> str:
    """Raises what a start would, without starting."""
    if not (data / "lock").exists():
        return f"no server has run on {data}"
    _refuse_unreadable(data)
    if is_locked(data / "lock"):
        try:
            damage.refuse_damaged_stores(data)
        except Damaged, FileNotFoundError:  # a compaction may have just swapped the files
            damage.refuse_damaged_stores(data)
    else:
        with _locked(data):
            damage.refuse_damaged_stores(data)
            with closing(EdgeClient(data / "qdrant", disk_under(data).require_bytes)) as edge:
                edge.points_by_collection()
    return f"{data} is whole"


def _refuse_unreadable(data: Path) -> None:
    damage.refuse_damaged_small_files(data)
    if (stamp := data / "format").exists():
        refuse_if_newer(int(stamp.read_text()), str(data))


@contextmanager
def _locked(data: Path) -> Iterator[None]:
    try:
        held = FileLock(data / "lock", mode=0o600).acquire(LOCK_PATIENCE_S)
    except Timeout:
        raise Misconfigured(f"another Slowwave is running on {data}: stop it first") from None
    with held:
        yield


@contextmanager
def _watching(disk: Disk, redis: PrivateRedis) -> Iterator[None]:
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(WATCH_DISK_EVERY_S):
            with suppress(OSError):
                redis.admit_inbox_entries(disk.watch().state != "full")

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()


def _admin_key(data: Path) -> SecretStr:
    if not (path := data / "admin.key").exists():
        write_private(path, new_secret() + "\n")
    return SecretStr(path.read_text().strip())
