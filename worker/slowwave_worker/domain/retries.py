"""How long failed work waits before it is tried again."""

import random

LONGEST_BACKOFF_S = 30
MOST_DOUBLINGS = 16


def backoff_s(first_s: float, failures: int) -> float:
    """Doubles with each failure. The jitter keeps jobs that failed together from staying so."""
    doubled = first_s * 2.0 ** min(failures - 1, MOST_DOUBLINGS)
    return min(doubled, LONGEST_BACKOFF_S) * random.uniform(0.5, 1)
