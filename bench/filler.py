"""Users written straight into a store: LoCoMo's texts, with synthetic dense vectors."""

from datetime import UTC, datetime, timedelta
from itertools import cycle, islice

import numpy as np
from msgspec.structs import replace

from bench import datasets
from slowwave_worker.bootstrap import Services
from slowwave_worker.domain.ids import hash63, new_run, turn_id
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.turn import Turn
from slowwave_worker.domain.user_summary import UserSummary
from slowwave_worker.encoders.embedders import unit
from slowwave_worker.storage.qdrant.repository import Changes

SESSION, USUAL_USER, LARGE_USER = 20, 600, 20_000
NO_BEAT = {"SLOWWAVE_SWEEP_INTERVAL_S": "86400"}


def project_of(text: str) -> int:
    """One of a hundred, so that a filter on it matches 1% of the records."""
    return hash63(text) % 100


def session_of(owner: Owner, name: str, texts: list[str], at: datetime) -> list[Turn]:
    run = new_run()
    return [
        Turn(
            **owner._asdict(),
            id=turn_id(run, place),
            session_id=name,
            message_id=str(place),
            role="user",
            text=text,
            at=at + timedelta(minutes=place),
            tier="episodic",
            distiller="rules",
            fingerprint=hash63(text),
            metadata={"project": project_of(text)},
        )
        for place, text in enumerate(texts, 1)
    ]


def crowd(records: int) -> dict[str, int]:
    """Each user's size. One, `large`, is far above the rest."""
    usual = (records - LARGE_USER) // USUAL_USER
    return {"large": LARGE_USER} | {f"u{n}": USUAL_USER for n in range(usual)}


def fill(services: Services, histories: list[datasets.History], sizes: dict[str, int]) -> None:
    """One record in a hundred is left due for the sweep."""
    chance, now = np.random.default_rng(0), datetime.now(UTC)
    encoded = services.encoder.passages(
        [t["content"] for h in histories for s in h.sessions.values() for t in s]
    )
    texts, written = cycle(encoded), 0
    for user, size in sizes.items():
        owner, changes = Owner("default", user), Changes()
        for n in range(size // SESSION):
            at = now - timedelta(days=chance.uniform(2, 60))
            for turn in session_of(owner, f"s{n}", list(islice(texts, SESSION)), at):
                noise = chance.normal(0, 0.02, services.encoder.dimensions)
                passages = [p._replace(dense=unit(p.dense + noise)) for p in encoded[turn.text]]
                written += 1
                changes.written.append(
                    (turn if written % 100 else replace(turn, tier="working"), passages)
                )
        changes.summary = UserSummary(*owner).including([turn for turn, _ in changes.written])
        services.store.of(owner.key).apply(changes, 1)
        with services.redis.database.transaction() as transaction:
            services.redis.users.add(transaction, [owner])
    services.store.sync()
