import pytest

from slowwave_worker.errors import DiskFull
from slowwave_worker.storage.disk import Disk, Room
from slowwave_worker.storage.qdrant.edge import EdgeClient
from tests.support.files import MB, small_disk
from tests.support.shards import NAME, contents, created, erase, put


@pytest.mark.parametrize(
    ("free_mb", "store_mb", "state"),
    [(2000, 1, "ok"), (900, 1, "low"), (200, 1, "full"), (2000, 1200, "low"), (2000, 1900, "full")],
)
def test_writes_stop_while_a_copy_of_the_store_still_fits(free_mb, store_mb, state):
    assert Room(free_mb * MB, 100_000 * MB, store_mb * MB).state == state


def test_edge_refuses_a_write_that_would_kill_it_and_still_erases(tmp_path):
    with small_disk(tmp_path / "disk", 100 * MB) as small:
        disk = Disk(small.folder, lambda: 0)
        client = created(small.folder / "qdrant", require_bytes=disk.require_bytes)
        client.batch_update_points(NAME, [put(range(10)), put(range(10, 20), "noor")])
        disk.watch()
        small.fill()
        with pytest.raises(DiskFull):
            client.batch_update_points(NAME, [put(range(100, 200), text="fig " * 50_000)])
        client.batch_update_points(NAME, [erase("noor")])
        client.close()
        again = EdgeClient(small.folder / "qdrant", disk.require_bytes)
        assert len(contents(again)) == 10
        again.close()
