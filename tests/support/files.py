"""Looking into a data folder's files, and giving it a small disk."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from slowwave_worker.storage.files import bytes_used
from tests.support.processes import SLOWWAVE

MB = 1024 * 1024


def _written_bytes(path):
    """The file less its holes, which are most of an Edge shard."""
    parts, end = [], 0
    with suppress(OSError), path.open("rb", buffering=0) as file:  # no more data, or no file
        while True:
            start = file.seek(end, os.SEEK_DATA)
            end = file.seek(start, os.SEEK_HOLE)
            parts.append(os.pread(file.fileno(), end - start, start))
    return b"".join(parts)


def _contents(folder):
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return ((path, _written_bytes(path).lower()) for path in paths)


def files_holding(folder, *texts):
    wanted = [text.lower().encode() for text in texts]
    return [path for path, data in _contents(folder) if any(text in data for text in wanted)]


def times_written(folder, text):
    return sum(data.count(text.lower().encode()) for _, data in _contents(folder))


def copy_folder(source, target):
    subprocess.run(["cp", "-a", source, target], check=True)
    return target


class SmallDisk:
    def __init__(self, folder, slowwave):
        self.folder, self.slowwave = folder, slowwave  # the command, to run on this disk

    def fill(self, leaving=0):
        """As another program would."""
        with suppress(OSError), (self.folder / "filler").open("ab", buffering=0) as filler:
            while (excess := shutil.disk_usage(self.folder).free - leaving) > 0:
                filler.write(bytes(min(excess, 4 * MB)))

    def empty(self):
        (self.folder / "filler").unlink(missing_ok=True)


@contextmanager
def _scripted_free_space(folder, size):
    real = shutil.disk_usage

    def scripted(path):
        usage = real(path)
        if not Path(path).is_relative_to(folder):
            return usage
        return usage._replace(total=size, free=max(0, size - bytes_used(folder)))

    with mock.patch("shutil.disk_usage", scripted):
        yield


@contextmanager
def small_disk(folder, size):
    """A tmpfs where one may be mounted. Elsewhere, only the reading of free space is scripted."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if os.geteuid() == 0 and subprocess.run(mount, capture_output=True).returncode == 0:
        try:
            yield SmallDisk(folder, [SLOWWAVE])
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
    else:
        with _scripted_free_space(folder, size):
            yield SmallDisk(folder, [sys.executable, "-m", __name__, str(folder), str(size)])


if __name__ == "__main__":
    from slowwave_api.cli import main

    with _scripted_free_space(Path(sys.argv.pop(1)), int(sys.argv.pop(1))):
        main()
