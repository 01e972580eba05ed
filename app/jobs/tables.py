from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Double, ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, Resource

UNFINISHED = ("queued", "running")


class JobRow(Resource):
    """The truth about a job. The queue only says who runs it, and when."""

    __tablename__ = "jobs"
    noun = "job"

    status: Mapped[str] = mapped_column(String(16), index=True, default="queued")
    request: Mapped[dict[str, Any]]
    idempotency_key: Mapped[str | None] = mapped_column(String(255), unique=True)
    request_digest: Mapped[str | None] = mapped_column(String(64))  # of the request as it was sent
    attempts: Mapped[int] = mapped_column(default=0)
    progress: Mapped[dict[str, Any] | None]
    model_id: Mapped[str | None] = mapped_column(String(40))
    error: Mapped[dict[str, Any] | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    run_id: Mapped[str | None] = mapped_column(String(40))  # the trainer that took it last
    last_event: Mapped[int] = mapped_column(server_default="0")
    promotion_turn: Mapped[int] = mapped_column(server_default="0")  # see `app.models.promotion`


class EventRow(Base):
    """A job's history. Numbers are taken under the job's lock, so they commit in order."""

    __tablename__ = "job_events"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(16))
    data: Mapped[dict[str, Any]]


class FitTimeRow(Base):
    """A bucket of the histogram of fit times, which outlives the jobs."""

    __tablename__ = "fit_times"

    bound: Mapped[float] = mapped_column(Double, primary_key=True)
    fits: Mapped[int] = mapped_column(BigInteger)
    seconds: Mapped[float] = mapped_column(Double)
