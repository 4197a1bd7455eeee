"""When a provider asks for time, every job that calls it waits."""

from slowwave_worker.domain.retries import backoff_s
from slowwave_worker.errors import ModelPaused
from slowwave_worker.storage.redis.database import Transaction
from slowwave_worker.storage.redis.flags import Flags

PAUSE_MEMORY_S = 60


def pause(transaction: Transaction, flags: Flags, error: ModelPaused, retry_s: float) -> None:
    in_a_row = 1 if error.retry_after_s else flags.model_pauses_in_a_row.count(PAUSE_MEMORY_S)
    wait_s = (error.retry_after_s or 0) + backoff_s(retry_s, in_a_row)
    flags.model_pause.set_in(transaction, str(error), wait_s)
    # Status goes on saying so through the next try, which alone can tell that it is over.
    flags.model_pause_reason.set_in(transaction, str(error), wait_s + PAUSE_MEMORY_S)
