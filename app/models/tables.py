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
    last_turn: Mapped[int] = mapped_column(server_default="0")  # of the requests to go live
    live_turn: Mapped[int] = mapped_column(server_default="0")  # the latest of them that took effect


class ModelRow(Resource):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("name", "version"),)
    noun = "model"

    name: Mapped[str] = mapped_column(ForeignKey("model_names.name"))
    version: Mapped[int]
    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"))
    validation_blob_id: Mapped[str | None] = mapped_column(ForeignKey("blobs.id"))  # see `held_out`
    report: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # predictions do not need it
    abridged: Mapped[dict[str, Any] | None]  # what a list shows, so that it need not read a large report
    versions: Mapped[NameRow] = relationship(viewonly=True)


class HeldOutCellsRow(Base):
    """Says that a model's blob has cells of a dataset. It goes with the blob."""

    __tablename__ = "held_out_cells"

    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True)
    dataset_id: Mapped[str] = mapped_column(String(40), primary_key=True, index=True)
    model_id: Mapped[str] = mapped_column(String(40), index=True)
