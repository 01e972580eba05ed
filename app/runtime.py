"""The long-lived parts of a running service."""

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


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    database: Database
    queue: JobQueue
    predictor: Predictor
    readers: Readers
    worker: Worker | None
    can_predict: threading.Event

    def check_ready(self) -> None:
        with self.database.transaction() as session:
            session.execute(select(1))
        if not self.can_predict.is_set() or (self.worker is not None and not self.worker.warmed):
            raise Unavailable(
                "not_ready", "The kernels are being compiled, which takes about a minute on the first start."
            )


def _warm_prediction(done: threading.Event) -> None:
    warm_up(training=False)
    done.set()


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
        can_predict = threading.Event()
        threading.Thread(target=_warm_prediction, args=[can_predict], daemon=True).start()
        yield Runtime(settings, database, queue, Predictor(database), readers, worker, can_predict)
