"""Everything that is kept in Redis, on one connection pool."""

from datetime import timedelta
from functools import partial

from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.broker import Broker
from slowwave_worker.storage.redis.changes import ChangeFeed
from slowwave_worker.storage.redis.database import Database
from slowwave_worker.storage.redis.distil_queue import DistilQueue
from slowwave_worker.storage.redis.erasures import Erasures
from slowwave_worker.storage.redis.extraction import ExtractionSettings
from slowwave_worker.storage.redis.flags import Flags
from slowwave_worker.storage.redis.inbox import InboxStream
from slowwave_worker.storage.redis.index_queue import IndexQueue
from slowwave_worker.storage.redis.job_queue import JobQueue
from slowwave_worker.storage.redis.keyring import Keyring
from slowwave_worker.storage.redis.leases import Leases
from slowwave_worker.storage.redis.metrics import Metrics
from slowwave_worker.storage.redis.parking import Parking
from slowwave_worker.storage.redis.reconcile_queue import ReconcileQueue
from slowwave_worker.storage.redis.sessions import Sessions
from slowwave_worker.storage.redis.users import UserIndex
from slowwave_worker.storage.redis.writers import UnfinishedWriters


class RedisState:
    """Only `bootstrap.py` holds this. It hands each use case the pieces that it needs."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.leases = Leases(database, settings.lease_s)
        self.flags = Flags(database)
        self.index_queue = IndexQueue(database, JobQueue(self.leases, "index"))
        patient_leases = Leases(database, settings.lease_s, settings.longest_wait_for_model_s)
        model_jobs = partial(JobQueue, patient_leases, held_up_by=[self.flags.model_pause.key])
        self.distil_queue = DistilQueue(database, model_jobs("distil"), settings)
        self.reconcile_queue = ReconcileQueue(database, model_jobs("reconcile"))
        lifetime = timedelta(hours=settings.session_hours)
        self.sessions = Sessions(database, settings.buffer_turns, lifetime)
        self.inbox = InboxStream(database)
        self.parking = Parking(database)
        self.users = UserIndex(database)
        self.erasures = Erasures(database)
        self.unfinished_writers = UnfinishedWriters(database)
        self.keyring = Keyring(database)
        self.extraction = ExtractionSettings(database)
        self.changes = ChangeFeed(database, settings.changes_kept)
        self.metrics = Metrics(database)
        self.broker = Broker(database)

    def revoke_every_lease(self) -> None:
        """For a process that knows every holder to be dead."""
        self.leases.revoke_all()
        self.index_queue.jobs.revoke_all()
        self.distil_queue.jobs.revoke_all()
        self.reconcile_queue.jobs.revoke_all()
