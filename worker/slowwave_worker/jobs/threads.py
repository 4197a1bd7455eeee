"""Running a part of the process in the background, for as long as a block lasts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

STOP_TIMEOUT_S = 6

Running = AbstractContextManager[threading.Thread]


@contextmanager
def in_thread(
    start: Callable[[], object], stop: Callable[[], object]
) -> Iterator[threading.Thread]:
    thread = threading.Thread(target=start, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        stop()
        # Work that outlasts this, such as a slow model's call, is taken up at the next start.
        thread.join(STOP_TIMEOUT_S)
