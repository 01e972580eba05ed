"""Whether this process should be sent requests."""

import threading
from dataclasses import dataclass

from sqlalchemy import select

from app.db.engine import Database
from app.jobs.tables import JobRow
from pnpe.errors import Unavailable

COMPILING = "Loading the kernels. On the first start they are compiled, which takes up to a minute."


@dataclass(frozen=True)
class Readiness:
    database: Database
    warmed: threading.Event

    def check(self) -> None:
        with self.database.transaction() as session:
            session.execute(select(JobRow.id).limit(1))
        if not self.warmed.is_set():
            raise Unavailable("not_ready", COMPILING)
