from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import Field

from app.datasets import service
from app.datasets.schemas import Dataset, DatasetOrder
from app.db.pages import Page, PageRequest
from app.web.dependencies import CurrentDatabase, CurrentPool
from app.web.files import FileForm, ReceivedFile

router = APIRouter(prefix="/datasets", tags=["datasets"])


class Upload(FileForm):
    name: str | None = Field(default=None, max_length=service.MAX_NAME_LENGTH)


@router.post("", status_code=201)
async def upload_dataset(
    pool: CurrentPool,
    form: Annotated[Upload, Form(media_type="multipart/form-data")],
    folder: ReceivedFile,
    response: Response,
) -> Dataset:
    """Store a table, and say how it was read."""
    name = form.name or form.file.filename or ""
    order = DatasetOrder(path=folder.input, name=name, options=form.options())
    dataset = await pool.run(service.create, order)
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(database: CurrentDatabase, page: Annotated[PageRequest, Query()]) -> Page[Dataset]:
    return service.list_page(database, page)


@router.get("/{dataset_id}")
def get_dataset(database: CurrentDatabase, dataset_id: str) -> Dataset:
    return service.get(database, dataset_id)
