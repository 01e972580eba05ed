"""Submits, awaits, cancels and deletes jobs."""

import asyncio
import json
import logging
from hashlib import sha256

from anyio import to_thread
from sqlalchemy import delete, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.abridging import for_list
from app.datasets import service as datasets
from app.db.engine import Database
from app.db.pages import Page, PageRequest, read_page
from app.ids import new_id
from app.jobs import lifecycle, planning
from app.jobs.queue import JobQueue
from app.jobs.schemas import Job
from app.jobs.tables import UNFINISHED, JobRow
from app.jobs.watching import JobWatcher
from app.models import promotion
from app.models import service as models
from app.settings import Settings
from app.specification import TrainRequest
from pnpe.errors import Conflict, TooMany

logger = logging.getLogger(__name__)


def submit(
    database: Database,
    settings: Settings,
    queue: JobQueue,
    request: TrainRequest,
    idempotency_key: str | None,
) -> Job:
    # First, so that a retry gets its job even if the queue has filled or the dataset has gone since.
    if job := _submitted_before(database, settings, request, idempotency_key):
        return job
    planned = planning.resolve(database, settings, request)
    resolved = planned.spec
    row = JobRow(
        id=new_id("job"),
        request=resolved.model_dump(),
        idempotency_key=idempotency_key,
        request_digest=_digest(request),
    )
    try:
        with database.transaction() as session:
            session.add(row)
            session.flush()
            _check_room(session, settings.max_queued_jobs)
            datasets.hold(session, resolved.dataset_ids)
            if resolved.promote:
                versions = promotion.lock(session, str(resolved.name))
                tasks = {name: (each.task, None) for name, each in planned.jobs.items()}
                promotion.check_replaces(session, versions, planned.schema.features, tasks)
                row.promotion_turn = promotion.take_turn(versions)
            queue.enqueue(session, row.id)
    except IntegrityError:
        if job := _submitted_before(database, settings, request, idempotency_key):
            return job
        raise
    logger.info("The job is queued.", extra={"job_id": row.id})
    return Job.model_validate(row)


def _check_room(session: Session, most: int) -> None:
    if session.execute(select(func.count()).where(JobRow.status == "queued")).scalar_one() > most:
        raise TooMany(
            "queue_full",
            f"{most:,} jobs are waiting. Try again later, add workers, or raise PNPE_MAX_QUEUED_JOBS.",
        )


def _digest(request: TrainRequest) -> str:
    """Without the defaults, so that it stays the same when a release adds a field."""
    return sha256(json.dumps(request.model_dump(exclude_defaults=True), sort_keys=True).encode()).hexdigest()


def _submitted_before(
    database: Database, settings: Settings, request: TrainRequest, idempotency_key: str | None
) -> Job | None:
    if idempotency_key is None:
        return None
    with database.transaction() as session:
        row = session.scalar(select(JobRow).where(JobRow.idempotency_key == idempotency_key))
    if row is None:
        return None
    job = Job.model_validate(row)
    if row.request_digest is None:  # an earlier release kept only the resolved request
        as_then = request.model_copy(update={"recipe": request.recipe or "plain"})  # its only recipe
        resolved = planning.resolve(database, settings, as_then).spec
        is_same = job.request.model_dump() | {"recipe": "plain"} == resolved.model_dump()
    else:
        is_same = row.request_digest == _digest(request)
    if not is_same:
        raise Conflict(
            "idempotency_key_reused",
            f"Job {job.id} has this Idempotency-Key but another request. Use a new key.",
        )
    return job


def get(database: Database, job_id: str) -> Job:
    with database.transaction() as session:
        return Job.model_validate(JobRow.get(session, job_id))


async def wait_for(watcher: JobWatcher, job_id: str, seconds: float) -> Job:
    """The job as soon as it ends, or as it stands after `seconds` or when the service stops."""
    job = await to_thread.run_sync(get, watcher.database, job_id)
    if seconds and job.status in UNFINISHED:
        await watcher.await_end(job_id, seconds)
        job = await to_thread.run_sync(get, watcher.database, job_id)
    if job.status == "succeeded" and job.request.promote:
        await asyncio.sleep(models.NAME_SECONDS)  # by then every API process follows the promotion
    return job


def list_page(database: Database, request: PageRequest) -> Page[Job]:
    return read_page(database, JobRow, request, lambda row: for_list(Job.model_validate(row)))


def cancel(database: Database, queue: JobQueue, job_id: str) -> Job:
    """A job that has already ended stays as it is."""
    with database.transaction() as session:
        was_waiting = JobRow.get(session, job_id).status == "queued"
        lifecycle.cancel(session, job_id)
    if was_waiting:
        queue.withdraw(job_id)
    return get(database, job_id)


def remove(database: Database, job_id: str) -> None:
    with database.transaction() as session:
        row = JobRow.get(session, job_id)
        if row.status in UNFINISHED:
            raise Conflict("job_unfinished", f"The job is {row.status}. Cancel it first.")
        session.execute(delete(JobRow).where(JobRow.id == job_id))
