"""The tasks that only one worker at a time need run."""

from slowwave.requests import Sweep
from slowwave_worker.ingest.inbox import InboxReader
from slowwave_worker.manage.replay import Replayer
from slowwave_worker.manage.sweep import Sweeper
from slowwave_worker.storage.redis.leases import Leases

INBOX_SHIFT_S = 60


def read_inbox(leases: Leases, inbox: InboxReader) -> None:
    if lease := leases.take("inbox"):
        with lease:
            inbox.drain(INBOX_SHIFT_S)


def sweep(leases: Leases, replayer: Replayer, sweeper: Sweeper) -> None:
    if lease := leases.take("sweep"):
        with lease:
            replayer.replay_due()
            sweeper.sweep(None, Sweep())
