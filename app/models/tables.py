from typing import Any

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.db.base import Base, Resource


class NameRow(Base):
    """Outlives its models, so that `name@3` never comes to mean another model."""

    __tablename__ = "model_names"

    name: Mapped[str] = mapped_column(String(100), primary_key=True)
    last_version: Mapped[int]
    live_version: Mapped[int | None]


class ModelRow(Resource):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("name", "version"),)
    noun = "model"

    name: Mapped[str] = mapped_column(ForeignKey("model_names.name"))
    version: Mapped[int]
    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"))
    validation_blob_id: Mapped[str | None] = mapped_column(ForeignKey("blobs.id"))  # gzipped CSV
    report: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # predictions do not need it
    versions: Mapped[NameRow] = relationship(viewonly=True)
