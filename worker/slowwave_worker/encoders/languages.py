"""Notices a tenant whose turns the default embedder cannot read. Only counts are kept."""

from collections.abc import Mapping

from slowwave_worker.settings import ENGLISH_EMBEDDER

# The counter for each answer of `is_english`, labelled by tenant.
LANGUAGE_COUNTERS = {True: "turns_in_english", False: "turns_not_in_english"}
ENOUGH_TURNS = 5


def language_warning(
    embedder: str, counters: Mapping[str, Mapping[str, float]], tenant: str | None
) -> str | None:
    """For one tenant, or with None for any."""
    english = counters.get(LANGUAGE_COUNTERS[True], {})
    misread = sorted(
        name
        for name, turns in counters.get(LANGUAGE_COUNTERS[False], {}).items()
        if tenant in (name, None) and turns >= ENOUGH_TURNS and turns > english.get(name, 0)
    )
    if embedder != ENGLISH_EMBEDDER or not misread:
        return None
    return (
        f"most turns of tenant {', '.join(misread)} are not in English, the only language that the "
        "embedder reads: set SLOWWAVE_EMBEDDER=multilingual and run `slowwave reindex`"
    )
