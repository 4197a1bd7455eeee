"""The version of what is stored: in a folder, in Redis, in Qdrant and in an export."""

from slowwave_worker.errors import Misconfigured

FORMAT = 2


def refuse_if_newer(found: int, where: str) -> None:
    if found > FORMAT:
        raise Misconfigured(
            f"{where} is in format {found}, and this Slowwave reads up to format {FORMAT}. "
            "Nothing was changed. Upgrade Slowwave."
        )
