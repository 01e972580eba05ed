from datetime import datetime

from pydantic import Field

from app.abridging import Listed
from pnpe.tables.options import ReadAs
from pnpe.tables.profile import ColumnProfile


class Dataset(Listed):
    name: str
    created_at: datetime
    size_bytes: int
    sha256: str
    rows: int
    column_count: int
    columns: list[ColumnProfile] = Field(
        description="For LIBSVM text, the label and the first 1,000 indices."
    )
    read_as: ReadAs
    warnings: list[str]
