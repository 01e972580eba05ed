from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import Field

from app.datasets import service
from app.datasets.schemas import Dataset, DatasetOrder
from app.db.pages import Page, PageRequest
from app.web.files import FileForm, ReceivedFile
from app.web.runtime import CurrentRuntime

router = APIRouter(prefix="/datasets", tags=["datasets"])


class Upload(FileForm):
    name: str | None = Field(default=None, max_length=service.MAX_NAME_LENGTH)


@router.post("", status_code=201)
async def upload_dataset(
    runtime: CurrentRuntime,
    form: Annotated[Upload, Form(media_type="multipart/form-data")],
    workspace: ReceivedFile,
    response: Response,
) -> Dataset:
    """Store a table, and say how it was read."""
    name = form.name or form.file.filename or ""
    order = DatasetOrder(path=workspace.input, name=name, options=form.options())
    dataset = await runtime.readers.run(service.create, order)
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(runtime: CurrentRuntime, page: Annotated[PageRequest, Query()]) -> Page[Dataset]:
    return service.list_page(runtime.database, page)


@router.get("/{dataset_id}")
def get_dataset(runtime: CurrentRuntime, dataset_id: str) -> Dataset:
    return service.get(runtime.database, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(runtime: CurrentRuntime, dataset_id: str) -> None:
    """Models trained on it keep working."""
    service.remove(runtime.database, dataset_id)
