from typing import Any

from sqlalchemy import BigInteger, ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Resource


class DatasetRow(Resource):
    """The blob is the upload itself, byte for byte, and `read_as` says how to read it. Rows may share one.

    The parsed blob is the table that it was read to. Typed files need none, and earlier releases made none.
    """

    __tablename__ = "datasets"
    noun = "dataset"

    name: Mapped[str]
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str] = mapped_column(String(64))
    read_as: Mapped[dict[str, Any]]
    profile: Mapped[dict[str, Any]]
    warnings: Mapped[list[str]]
    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"))
    parsed_blob_id: Mapped[str | None] = mapped_column(ForeignKey("blobs.id"))
    abridged: Mapped[dict[str, Any] | None]  # what a list shows, so that it need not read a large profile
