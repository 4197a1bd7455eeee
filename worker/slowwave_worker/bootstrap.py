"""Builds the use cases, and gives each one what it needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from slowwave_worker.clients import make_distiller, make_encoder, make_provider
from slowwave_worker.distil.extract import Extractor
from slowwave_worker.distil.job import Distillation
from slowwave_worker.distil.reconcile import Reconciler
from slowwave_worker.domain.clock import Clock
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.ingest.accept import Publisher
from slowwave_worker.ingest.inbox import InboxReader
from slowwave_worker.ingest.index import Indexer
from slowwave_worker.jobs import periodic
from slowwave_worker.jobs.beat import TICK_S, Periodic
from slowwave_worker.jobs.dispatcher import Dispatcher
from slowwave_worker.jobs.runner import JobRunner
from slowwave_worker.jobs.worker import Task
from slowwave_worker.manage.browse import Browser
from slowwave_worker.manage.edit import Editor
from slowwave_worker.manage.erase import Eraser
from slowwave_worker.manage.export import Exporter
from slowwave_worker.manage.flush import Flusher
from slowwave_worker.manage.forget import Forgetter
from slowwave_worker.manage.keys import KeyManager
from slowwave_worker.manage.preview import Previewer
from slowwave_worker.manage.reindex import Reindexer
from slowwave_worker.manage.rejections import RejectionReader
from slowwave_worker.manage.remember import Writer
from slowwave_worker.manage.replay import Redistiller, Replayer
from slowwave_worker.manage.restore import Restorer
from slowwave_worker.manage.sessions import SessionLister
from slowwave_worker.manage.status import Monitor
from slowwave_worker.manage.sweep import Sweeper
from slowwave_worker.manage.topics import TopicFinder
from slowwave_worker.recall.classifiers import Classifiers
from slowwave_worker.recall.recall import Recaller
from slowwave_worker.recall.tool_loops import ToolLoops
from slowwave_worker.settings import Settings
from slowwave_worker.storage.compaction import Compactor
from slowwave_worker.storage.connections import qdrant_client, redis_database
from slowwave_worker.storage.folder import Folder, open_folder
from slowwave_worker.storage.migration.queues import QueueMigration
from slowwave_worker.storage.migration.stores import Migration
from slowwave_worker.storage.qdrant.alias import CollectionAlias
from slowwave_worker.storage.redis.job_queue import JobQueue
from slowwave_worker.storage.redis.state import RedisState
from slowwave_worker.storage.setup import Setup
from slowwave_worker.storage.store import Store

COMPACTION_TICK_S = 2

EVICTION_TICK_S = 2


def wall_clock() -> datetime:
    return datetime.now(UTC)


class Services:
    """What the front ends call. Nothing below them is ever handed this."""

    def __init__(
        self,
        settings: Settings,
        redis: RedisState,
        alias: CollectionAlias,
        clock: Clock,
        folder: Folder | None = None,
    ) -> None:
        self.disk = folder.disk if folder else None
        self.settings, self.redis, self.clock = settings, redis, clock
        self.encoder = encoder = make_encoder(settings)
        self.distiller = distiller = make_distiller(settings)
        self.store = store = _store(redis, alias, encoder, settings)
        self.dispatcher = Dispatcher(redis.broker)
        self.metrics = metrics = redis.metrics
        self.extraction, self.changes = redis.extraction, redis.changes
        database, sessions, parking, flags = (
            redis.database,
            redis.sessions,
            redis.parking,
            redis.flags,
        )
        to_index, to_distil, notify = redis.index_queue, redis.distil_queue, self.dispatcher.notify

        self.publisher = Publisher(database, sessions, to_index, metrics, settings, clock)
        self.inbox = inbox = InboxReader(
            redis.inbox, self.publisher, parking, flags.needs_compaction, partial(notify, "index")
        )
        self.indexer = Indexer(
            to_index, to_distil, store, encoder, sessions, parking, metrics, settings, clock
        )
        extractor = Extractor(
            distiller, store, encoder, metrics, redis.extraction, settings.calls_a_model
        )
        to_reconcile = redis.reconcile_queue
        self.reconciler = reconciler = Reconciler(
            to_reconcile, make_provider(settings), store, encoder, flags, metrics, settings, clock
        )
        self.distillation = Distillation(
            to_distil, extractor, reconciler, store, encoder, parking, flags, settings, clock
        )
        self.recaller = Recaller(
            store, sessions, encoder, Classifiers(encoder), to_index, settings, clock
        )
        self.tool_loops = ToolLoops(flags)

        self.browser = Browser(store, settings, clock)
        self.session_lister = SessionLister(store)
        self.forgetter = forgetter = Forgetter(
            store, encoder, sessions, to_distil, parking, flags, clock
        )
        self.writer = Writer(store, encoder, reconciler, redis.extraction, settings, clock)
        self.editor = Editor(store, forgetter, reconciler, sessions, settings, clock)
        self.eraser = Eraser(
            store, forgetter, inbox, sessions, to_index, to_distil, to_reconcile, parking, flags
        )
        self.previewer = Previewer(store, encoder, to_index, parking, settings, clock)
        self.flusher = Flusher(
            inbox, to_index, to_distil, to_reconcile, flags.model_pause, parking, store,
            distiller.name, settings.calls_a_model, notify,
        )  # fmt: skip
        self.topic_finder = TopicFinder(store, self.flusher, encoder, settings, clock)
        self.sweeper = Sweeper(store, flags, metrics, settings, clock)
        self.replayer = Replayer(parking, redis.leases, inbox, to_index, to_distil, flags, clock)
        self.redistiller = Redistiller(store, database, to_distil, distiller.name, clock)
        self.rejections = RejectionReader(to_distil.rejections)
        self.exporter = Exporter(store, inbox, to_index, redis.keyring, redis.extraction, parking)
        self.restorer = Restorer(
            store, encoder, to_distil, reconciler, redis.keyring, redis.extraction, parking, clock
        )
        self.compactor = Compactor(
            database, flags.needs_compaction, settings.erase_within_s, folder
        )
        self.reindexer = Reindexer(store, self.compactor)
        self.keys = KeyManager(redis.keyring, clock)
        self.monitor = Monitor(
            database, to_index.pending, to_distil.pending, redis.inbox, parking, flags, metrics,
            distiller.name, encoder.embedder.name, clock, self.disk,
        )  # fmt: skip

    def ping(self) -> None:
        """Raises unless both stores answer."""
        self.redis.database.read("PING")
        self.store.ping()

    def has_room(self) -> bool:
        return not (self.disk and self.disk.is_full())

    def tasks(self) -> list[Task]:
        settings, leases = self.settings, self.redis.leases
        index_jobs, distil_jobs = self.redis.index_queue.jobs, self.redis.distil_queue.jobs
        runner = partial(
            JobRunner,
            notify=self.dispatcher.notify,
            metrics=self.metrics,
            retry_s=settings.retry_s,
            clock=self.clock,
        )
        index = runner(index_jobs, self.indexer.run, 1, distil_jobs)
        distil = runner(distil_jobs, self.distillation.run, self.distillation.jobs_per_claim, None)
        reconcile = runner(self.redis.reconcile_queue.jobs, self.reconciler.run, 1, None)
        writers = [
            Task("index", index.work, settings.index_concurrency),
            Task("distil", distil.work, settings.llm_concurrency if settings.calls_a_model else 1),
            Task("reconcile", reconcile.work),
            Task("inbox", partial(periodic.read_inbox, leases, self.inbox)),
            Task("sweep", partial(periodic.sweep, leases, self.replayer, self.sweeper)),
        ]
        return [
            *(task.only_while(self.has_room) for task in writers),
            Task("compact", self.compactor.run_if_due),
            Task("evict", self.redis.sessions.evict_idlest),
        ]


def schedule(redis: RedisState, settings: Settings, clock: Clock = wall_clock) -> list[Periodic]:
    """What beat wakes workers for, and when."""

    def when_due(jobs: JobQueue) -> Periodic:
        return Periodic(jobs.name, TICK_S, lambda: jobs.has_due_jobs(clock().timestamp()))

    return [
        when_due(redis.index_queue.jobs),
        when_due(redis.distil_queue.jobs),
        when_due(redis.reconcile_queue.jobs),
        Periodic("inbox", TICK_S, redis.inbox.length),
        Periodic("sweep", settings.sweep_interval_s),
        Periodic("compact", COMPACTION_TICK_S, redis.flags.needs_compaction.get),
        Periodic("evict", EVICTION_TICK_S, lambda: redis.database.memory().is_full),
    ]


def _store(
    redis: RedisState, alias: CollectionAlias, encoder: Encoder, settings: Settings
) -> Store:
    queues = QueueMigration(
        redis.database, redis.index_queue, redis.distil_queue, redis.sessions, redis.parking,
        redis.flags,
    )  # fmt: skip
    migration = Migration(redis.database, alias, queues, settings)
    setup = Setup(redis.database, redis.leases, redis.users, alias, migration, encoder)
    return Store(
        setup, redis.leases, redis.users, redis.erasures, redis.unfinished_writers, redis.changes,
        encoder, settings,
    )  # fmt: skip


@contextmanager
def connect_redis(settings: Settings) -> Iterator[RedisState]:
    with redis_database(settings) as database:
        yield RedisState(database, settings)


@contextmanager
def connect(settings: Settings, clock: Clock = wall_clock) -> Iterator[Services]:
    """On REDIS_URL and QDRANT_URL. Nothing is sent to either store yet."""
    with connect_redis(settings) as redis, qdrant_client(settings) as qdrant:
        yield Services(settings, redis, CollectionAlias(qdrant, settings.collection), clock)


@contextmanager
def open_embedded(
    data: Path, settings: Settings, clock: Clock = wall_clock, *, salvage: bool = False
) -> Iterator[Services]:
    with (
        open_folder(data, settings, salvage=salvage) as folder,
        connect_redis(folder.settings) as redis,
    ):
        redis.revoke_every_lease()
        alias = CollectionAlias(folder.edge, settings.collection)
        yield Services(folder.settings, redis, alias, clock, folder)
