"""The long-lived parts of a running service."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from sqlalchemy import select

from app.db import blobs
from app.db.engine import Database
from app.db.migrate import migrate
from app.errors import Unavailable
from app.jobs.queue import JobQueue
from app.predictions.service import Predictor
from app.readers.pool import Readers
from app.settings import Settings
from app.worker.worker import Worker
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
    warmed: threading.Event

    def check_ready(self) -> None:
        with self.database.transaction() as session:
            session.execute(select(1))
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
def running(settings: Settings, workers: int) -> Iterator[Runtime]:
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(settings)))
        migrate(database)
        blobs.remove_abandoned(database)
        queue = stack.enter_context(closing(JobQueue(database)))
        readers = stack.enter_context(closing(Readers(settings, database)))
        worker = Worker(settings, database, workers) if workers else None
        if worker is not None:
            worker.start()
            stack.callback(worker.stop)
        warmed = threading.Event()
        threading.Thread(target=_warm, args=[worker, warmed], daemon=True).start()
        yield Runtime(settings, database, queue, Predictor(database), readers, warmed)
