"""A job's changes of state. Each is a conditional UPDATE, because a job may run twice or be cancelled.

A run is one trainer's attempt at a job, and goes by that trainer's id.
"""

from typing import Any, Literal

from sqlalchemy import ColumnElement, case, func, insert, select, update
from sqlalchemy.orm import Session

from app.db.base import now
from app.db.engine import Database
from app.errors import Problem
from app.jobs.tables import UNFINISHED, EventRow, JobRow


def start(database: Database, job_id: str, run_id: str, max_attempts: int) -> bool:
    """Whether the job should now be trained. Calling it again for the same run costs no attempt."""
    attempts = JobRow.attempts + case((JobRow.run_id == run_id, 0), else_=1)
    started_at = func.coalesce(JobRow.started_at, now())
    with database.transaction() as session:
        if not _change(
            session, job_id, status="running", run_id=run_id, attempts=attempts, started_at=started_at
        ):
            return False
        if JobRow.get(session, job_id).attempts <= max_attempts:
            _add_events(session, job_id, "status", [{"status": "running"}])
            return True
        detail = (
            f"The training process died {max_attempts} times, most likely for lack of memory. "
            "Lower `params.memory_mb`, or train on fewer rows."
        )
        _fail(session, job_id, Problem.of(500, "worker_died", detail))
        return False


def hand_back(session: Session, run_id: str) -> None:
    """For a trainer that was stopped on purpose. That is not its job's fault, so it costs no attempt."""
    held = update(JobRow).where(JobRow.status == "running", JobRow.run_id == run_id)
    waiting = held.values(status="queued", run_id=None, attempts=JobRow.attempts - 1, progress=None)
    for job_id in session.scalars(waiting.returning(JobRow.id)).all():
        _add_events(session, job_id, "status", [{"status": "queued"}])


def standing(database: Database, job_id: str, run_id: str) -> Literal["held", "taken_over", "ended"]:
    with database.transaction() as session:
        job = session.execute(select(JobRow.status, JobRow.run_id).where(JobRow.id == job_id)).first()
    if job is None or job.status not in UNFINISHED:
        return "ended"
    return "held" if job.run_id == run_id else "taken_over"


def record_progress(database: Database, job_id: str, run_id: str, reports: list[dict[str, Any]]) -> None:
    with database.transaction() as session:
        if _change(session, job_id, JobRow.run_id == run_id, progress=reports[-1]):
            _add_events(session, job_id, "progress", reports)


def succeed(session: Session, job_id: str, model_id: str) -> bool:
    """Whether this is the job's one success. If so, the model belongs in the same transaction."""
    return _change(session, job_id, status="succeeded", model_id=model_id, finished_at=now())


def fail(database: Database, job_id: str, problem: Problem) -> None:
    with database.transaction() as session:
        _fail(session, job_id, problem)


def cancel(session: Session, job_id: str) -> None:
    _change(session, job_id, status="cancelled", finished_at=now())


def _fail(session: Session, job_id: str, problem: Problem) -> None:
    _change(session, job_id, status="failed", error=problem.model_dump(), finished_at=now())


def _change(session: Session, job_id: str, *conditions: ColumnElement[bool], **values: Any) -> bool:
    unfinished = update(JobRow).where(JobRow.id == job_id, JobRow.status.in_(UNFINISHED), *conditions)
    return session.scalar(unfinished.values(values).returning(JobRow.id)) is not None


def _add_events(session: Session, job_id: str, name: str, payloads: list[dict[str, Any]]) -> None:
    count = update(JobRow).where(JobRow.id == job_id).values(last_event=JobRow.last_event + len(payloads))
    last = session.execute(count.returning(JobRow.last_event)).scalar_one()
    numbered = enumerate(payloads, last - len(payloads) + 1)
    rows = [{"job_id": job_id, "number": number, "name": name, "data": data} for number, data in numbered]
    session.execute(insert(EventRow), rows)
