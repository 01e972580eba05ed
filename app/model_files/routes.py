from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field

from app.ids import ModelName
from app.model_files.service import BINARY, ExportOrder, ImportOrder
from app.models.schemas import Model
from app.web.delegating import delegate
from app.web.files import ONE_FILE, chunks_of
from pnpe.files import ExportFormat

router = APIRouter(prefix="/models", tags=["models"])

_FILE_ANSWER: dict[int | str, dict[str, Any]] = {
    200: {"content": {BINARY: {"schema": {"type": "string", "format": "binary"}}}}
}


class ModelUpload(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile
    name: ModelName | None = Field(
        default=None, description="By default, the name that it was trained under."
    )


class ExportQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: ExportFormat = "pnpe"
    target: str | None = Field(default=None, description="Of several targets, export only this one's model.")


@router.get("/{model}/export", response_class=FileResponse, responses=_FILE_ANSWER)
async def export_model(request: Request, model: str, query: Annotated[ExportQuery, Query()]) -> Response:
    """A file for another pnpe, for an ONNX runtime or for LIBSVM's svm-predict."""
    return await delegate(request, ExportOrder(model=model, **dict(query)))


@router.post("", status_code=201, response_model=Model, dependencies=[ONE_FILE])
async def import_model(
    request: Request, form: Annotated[ModelUpload, Form(media_type="multipart/form-data")]
) -> Response:
    """Check a file that was exported as `pnpe`, and add it as the next version of its name."""
    return (await delegate(request, ImportOrder(name=form.name), chunks_of(form.file))).created("/models")
