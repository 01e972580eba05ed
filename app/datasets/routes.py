from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from app.datasets import service
from app.datasets.creation import MAX_NAME_LENGTH, DatasetOrder
from app.datasets.schemas import Dataset
from app.db.pages import Page, PageRequest
from app.web.delegating import delegate
from app.web.dependencies import CurrentDatabase
from app.web.files import ONE_FILE, OptionsForm, chunks_of

router = APIRouter(prefix="/datasets", tags=["datasets"])


class Upload(OptionsForm):
    file: UploadFile | SkipJsonSchema[None] = None
    from_dataset: str | None = Field(default=None, description="Read its stored file, in place of `file`.")
    name: str | None = Field(default=None, max_length=MAX_NAME_LENGTH)


@router.post("", status_code=201, response_model=Dataset, dependencies=[ONE_FILE])
async def upload_dataset(
    request: Request, form: Annotated[Upload, Form(media_type="multipart/form-data")]
) -> Response:
    """Store a table, or read a stored one with other overrides, and say how it was read."""
    order = DatasetOrder(
        name=form.name or (form.file.filename if form.file else None),
        options=form.options(),
        source_id=form.from_dataset,
        keeps_encoding=not (await request.form()).get("encoding"),
    )
    return (await delegate(request, order, chunks_of(form.file) if form.file else None)).created("/datasets")


@router.get("")
def list_datasets(database: CurrentDatabase, page: Annotated[PageRequest, Query()]) -> Page[Dataset]:
    return service.list_page(database, page)


@router.get("/{dataset_id}")
def get_dataset(database: CurrentDatabase, dataset_id: str) -> Dataset:
    return service.get(database, dataset_id)
