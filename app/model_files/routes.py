from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field

from app.ids import ModelName
from app.model_files import service
from app.model_files.schemas import ExportOrder, ExportQuery, ImportOrder
from app.models.schemas import Model
from app.processes.pool import TaskFolder
from app.web.dependencies import CurrentPool
from app.web.files import ReceivedFile, download_headers

router = APIRouter(prefix="/models", tags=["models"])

_BINARY = "application/octet-stream"
_FILE_ANSWER: dict[int | str, dict[str, Any]] = {
    200: {"content": {_BINARY: {"schema": {"type": "string", "format": "binary"}}}}
}


class ModelUpload(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile
    name: ModelName | None = Field(
        default=None, description="By default, the name that it was trained under."
    )


def _folder() -> Iterator[TaskFolder]:
    with (folder := TaskFolder()):
        yield folder


@router.get("/{model}/export", response_class=FileResponse, responses=_FILE_ANSWER)
async def export_model(
    pool: CurrentPool,
    model: str,
    query: Annotated[ExportQuery, Query()],
    folder: Annotated[TaskFolder, Depends(_folder)],
) -> FileResponse:
    """A file for another pnpe, for an ONNX runtime or for LIBSVM's svm-predict."""
    order = ExportOrder(model=model, format=query.format, output=folder.output)
    receipt = await pool.run(service.export_model, order)
    headers = download_headers(receipt.filename, receipt.warnings) | {"Pnpe-Model-Id": receipt.model_id}
    return FileResponse(folder.output, media_type=_BINARY, headers=headers)


@router.post("", status_code=201)
async def import_model(
    pool: CurrentPool,
    form: Annotated[ModelUpload, Form(media_type="multipart/form-data")],
    folder: ReceivedFile,
    response: Response,
) -> Model:
    """Check a file that was exported as `pnpe`, and add it as the next version of its name."""
    model = await pool.run(service.import_model, ImportOrder(path=folder.input, name=form.name))
    response.headers["Location"] = f"/models/{model.id}"
    return model
