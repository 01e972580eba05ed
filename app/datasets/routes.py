from typing import Annotated

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import Field

from app.datasets import service
from app.datasets.schemas import Dataset
from app.db.pages import Page, PageRequest
from app.tabular.options import ReadOptions
from app.web.runtime import CurrentRuntime

router = APIRouter(prefix="/datasets", tags=["datasets"])


class Upload(ReadOptions):
    file: UploadFile
    name: str | None = Field(default=None, max_length=service.MAX_NAME_LENGTH)


@router.post("", status_code=201)
def upload_dataset(
    runtime: CurrentRuntime,
    form: Annotated[Upload, Form(media_type="multipart/form-data")],
    response: Response,
) -> Dataset:
    """Store a CSV or LIBSVM file, gzipped or not."""
    name = form.name or form.file.filename or ""
    dataset = service.create(runtime.database, form.file.file, name, form, runtime.settings.max_upload_bytes)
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
