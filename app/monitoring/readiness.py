"""Whether this process should be sent requests."""

import threading
from dataclasses import dataclass

from sqlalchemy import select

from app.db.engine import Database
from app.jobs.tables import JobRow
from app.worker.worker import Worker
from pnpe.errors import Unavailable

COMPILING = "Loading the kernels. On the first start they are compiled, which takes up to a minute."


@dataclass(frozen=True)
class Readiness:
    database: Database
    warmed: threading.Event
    worker: Worker | None

    def check(self) -> None:
        with self.database.transaction() as session:
            session.execute(select(JobRow.id).limit(1))
        if self.worker is not None and self.worker.is_failing:
            raise Unavailable("not_ready", "A trainer died as it started. The service's log has the cause.")
        if not self.warmed.is_set():
            raise Unavailable("not_ready", COMPILING)
