from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.db import blobs
from app.db.engine import Database
from app.jobs.tables import UNFINISHED, JobRow
from app.models import held_out
from app.specification import TrainRequest
from pnpe.errors import Conflict


def remove_dataset(database: Database, dataset_id: str) -> None:
    with database.transaction() as session:
        datasets.remove(session, dataset_id)  # first, to wait for any `hold`
        _check_unneeded(session, dataset_id)
        held_out.remove_cells_from(session, dataset_id)  # last, when no job can add any
    blobs.give_space_back(database)


def _check_unneeded(session: Session, dataset_id: str) -> None:
    unfinished = select(JobRow.id, JobRow.request).where(JobRow.status.in_(UNFINISHED))
    for job_id, request in session.execute(unfinished).all():
        if dataset_id in TrainRequest.model_validate(request).dataset_ids:
            raise Conflict("dataset_in_use", f"Job {job_id} needs this dataset. Wait for it, or cancel it.")
