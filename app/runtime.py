"""The long-lived parts of a running API process."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from app.db import blobs
from app.db.engine import Database
from app.db.outages import OUTAGES
from app.drift.recorder import Recorder
from app.jobs.queue import JobQueue
from app.jobs.watching import JobWatcher
from app.monitoring.metrics import ServiceMetrics
from app.monitoring.readiness import COMPILING, Readiness
from app.predictions.service import RowScorer
from app.processes.pool import Pool
from app.settings import Settings
from app.worker.worker import Worker
from pnpe_core import warm_up

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    database: Database
    queue: JobQueue
    watcher: JobWatcher
    scorer: RowScorer
    recorder: Recorder
    pool: Pool
    metrics: ServiceMetrics
    readiness: Readiness


def _warm(worker: Worker | None, done: threading.Event) -> None:
    logger.info("%s Requests that need them will wait.", COMPILING)
    warm_up(training=False)
    if worker is not None:
        worker.await_warm()
    done.set()
    logger.info("Ready.")


@contextmanager
def running(
    settings: Settings, database: Database, queue: JobQueue, worker: Worker | None
) -> Iterator[Runtime]:
    with suppress(*OUTAGES):
        blobs.remove_abandoned(database)
    warmed = threading.Event()
    threading.Thread(target=_warm, args=[worker, warmed], daemon=True).start()
    recorder = Recorder(database)
    scorer = RowScorer(database, settings, warmed, recorder)
    with closing(recorder), closing(Pool(settings, database, recorder.receive)) as pool:
        yield Runtime(
            settings,
            database,
            queue,
            JobWatcher(database),
            scorer,
            recorder,
            pool,
            ServiceMetrics(database, scorer.cache),
            Readiness(database, warmed, worker),
        )
