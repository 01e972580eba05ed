from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict


class ExportQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["pnpe", "onnx", "libsvm"] = "pnpe"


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
