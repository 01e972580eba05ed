from pathlib import Path

from pydantic import BaseModel, ConfigDict

from pnpe.files import ExportFormat


class ExportQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: ExportFormat = "pnpe"


class ExportOrder(ExportQuery):
    model: str
    output: Path


class ExportReceipt(BaseModel):
    model_id: str
    filename: str
    warnings: list[str]


class ImportOrder(BaseModel):
    path: Path
    name: str | None
