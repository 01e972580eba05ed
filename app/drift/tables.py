from datetime import datetime

from sqlalchemy import ForeignKey, LargeBinary
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base


class TrafficRow(Base):
    """How many rows a model was asked about in one hour, in each bin of its reference."""

    __tablename__ = "traffic"

    model_id: Mapped[str] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), primary_key=True)
    hour: Mapped[datetime] = mapped_column(primary_key=True, index=True)
    counts: Mapped[bytes] = mapped_column(LargeBinary)  # little-endian 64-bit integers, deflated
