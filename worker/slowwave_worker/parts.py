"""The parts that the use cases work with."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from redis import Redis

from slowwave_worker.distil.claims import Distiller
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.settings import Settings
from slowwave_worker.storage.qdrant.collection import Catalogue
from slowwave_worker.storage.qdrant.repository import Store
from slowwave_worker.storage.redis.backlog import Backlog, Job
from slowwave_worker.storage.redis.keyring import Keyring
from slowwave_worker.storage.redis.leases import Leases
from slowwave_worker.storage.redis.meters import Meters
from slowwave_worker.storage.redis.parking import Parking
from slowwave_worker.storage.redis.sessions import Sessions

Clock = Callable[[], datetime]


@dataclass(frozen=True)
class Parts:
    settings: Settings
    clock: Clock
    redis: Redis
    leases: Leases
    sessions: Sessions
    backlog: Backlog
    parking: Parking
    keyring: Keyring
    meters: Meters
    catalogue: Catalogue
    store: Store
    encoder: Encoder
    distiller: Distiller
    wake: Callable[[Job], None]

    def seconds(self) -> float:
        return self.clock().timestamp()
