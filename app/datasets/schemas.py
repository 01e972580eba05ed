from datetime import datetime

from pydantic import BaseModel, Field

from app.tabular.options import ReadAs
from app.tabular.profile import ColumnSummary


class Dataset(BaseModel):
    id: str
    name: str
    created_at: datetime
    size_bytes: int
    sha256: str
    rows: int
    column_count: int
    columns: list[ColumnSummary] = Field(
        description="For LIBSVM text, the label and the first 1,000 indices."
    )
    read_as: ReadAs
    warnings: list[str]
