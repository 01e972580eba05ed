from typing import Any

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Resource


class EvaluationRow(Resource):
    __tablename__ = "evaluations"
    noun = "evaluation"

    model_id: Mapped[str] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), index=True)
    dataset_id: Mapped[str] = mapped_column(String(40))  # which may since have been deleted
    metrics: Mapped[dict[str, Any]]
    warnings: Mapped[list[str]]
