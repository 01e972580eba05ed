"""A job's changes of state. Each is a conditional UPDATE, because a job may run twice or be cancelled."""

from contextlib import nullcontext
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from app.db import blobs
from app.db.base import now
from app.db.engine import Database
from app.errors import Problem
from app.ids import new_id
from app.jobs import events
from app.jobs.tables import UNFINISHED, JobRow
from app.models import service as models
from app.training.progress import JobProgress
from app.training.report import Report

MAX_ATTEMPTS = 3


def start(database: Database, job_id: str) -> bool:
    """Whether the job should now be trained."""
    with database.transaction() as session:
        started_at = func.coalesce(JobRow.started_at, now())
        if not _change(
            session, job_id, status="running", attempts=JobRow.attempts + 1, started_at=started_at
        ):
            return False
        if JobRow.get(session, job_id).attempts <= MAX_ATTEMPTS:
            events.append(session, job_id, "status", [{"status": "running"}])
            return True
    detail = (
        f"The training process died {MAX_ATTEMPTS} times, most likely for lack of memory. "
        "Lower `params.memory_mb`, or train on fewer rows."
    )
    fail(database, job_id, Problem.of(500, "worker_died", detail))
    return False


def hand_back(database: Database, job_id: str) -> None:
    """An orderly shutdown is not the job's fault, so it costs no attempt."""
    with database.transaction() as session:
        if _change(session, job_id, status="queued", attempts=JobRow.attempts - 1, progress=None):
            events.append(session, job_id, "status", [{"status": "queued"}])


def status(database: Database, job_id: str) -> str | None:
    with database.transaction() as session:
        return session.scalar(select(JobRow.status).where(JobRow.id == job_id))


def record_progress(database: Database, job_id: str, reports: list[JobProgress]) -> None:
    payloads = [report.model_dump(mode="json") for report in reports]
    with database.transaction() as session:
        if _change(session, job_id, progress=payloads[-1]):
            events.append(session, job_id, "progress", payloads)


def succeed(
    database: Database, job_id: str, model_file: bytes, validation: bytes | None, report: Report
) -> None:
    """The model and the job's success commit together, or not at all."""
    model_id = new_id("mdl")
    with (
        blobs.staged(database, model_file) as blob_id,
        nullcontext() if validation is None else blobs.staged(database, validation) as validation_id,
        database.transaction() as session,
    ):
        if _change(session, job_id, status="succeeded", model_id=model_id, finished_at=now()):
            models.register(session, model_id, blob_id, validation_id, report)


def fail(database: Database, job_id: str, problem: Problem) -> None:
    with database.transaction() as session:
        _change(session, job_id, status="failed", error=problem.model_dump(), finished_at=now())


def cancel(session: Session, job_id: str) -> None:
    _change(session, job_id, status="cancelled", finished_at=now())


def _change(session: Session, job_id: str, **values: Any) -> bool:
    unfinished = update(JobRow).where(JobRow.id == job_id, JobRow.status.in_(UNFINISHED))
    return session.scalar(unfinished.values(values).returning(JobRow.id)) is not None
