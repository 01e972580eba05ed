"""The long-lived parts of a running API process."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import select

from app.db import blobs
from app.db.engine import Database
from app.db.outages import OUTAGES
from app.jobs.queue import JobQueue
from app.jobs.tables import JobRow
from app.metrics import Metrics
from app.predictions.service import Predictor
from app.readers.pool import Readers
from app.settings import Settings
from app.worker.worker import Worker
from pnpe.errors import Unavailable
from pnpe_core import warm_up

logger = logging.getLogger(__name__)

_COMPILING = "Loading the kernels. On the first start they are compiled, which takes up to a minute."


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    database: Database
    queue: JobQueue
    predictor: Predictor
    readers: Readers
    metrics: Metrics
    warmed: threading.Event

    def check_ready(self) -> None:
        with self.database.transaction() as session:
            session.execute(select(JobRow.id).limit(1))
        if not self.warmed.is_set():
            raise Unavailable("not_ready", _COMPILING)


def _warm(worker: Worker | None, done: threading.Event) -> None:
    logger.info("%s Requests that need them will wait.", _COMPILING)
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
    predictor = Predictor(database, settings, warmed)
    with closing(Readers(settings, database)) as readers:
        yield Runtime(
            settings, database, queue, predictor, readers, Metrics(database, predictor.cache), warmed
        )
