from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.db.pages import Page
from app.models import service
from app.models.schemas import LiveRequest, Model, ModelPageRequest
from app.web.dependencies import CurrentDatabase
from app.web.files import CSV, CSV_ANSWER, download_headers

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def list_models(database: CurrentDatabase, page: Annotated[ModelPageRequest, Query()]) -> Page[Model]:
    return service.list_page(database, page)


@router.get("/{model}")
def get_model(database: CurrentDatabase, model: str) -> Model:
    """By id, by `name` for the live version, or by `name@3`."""
    return service.get(database, model)


@router.get("/{model}/validation", response_class=StreamingResponse, responses=CSV_ANSWER)
def get_validation_rows(database: CurrentDatabase, model: str) -> StreamingResponse:
    """The held-out rows, with the predictions that the metrics come from. Their cells go with the dataset."""
    rows = service.validation_rows(database, model)
    return StreamingResponse(rows, media_type=CSV, headers=download_headers("validation.csv"))


@router.put("/{name}/live")
def set_live_version(database: CurrentDatabase, name: str, request: LiveRequest) -> Model:
    """Choose the version that `name` refers to."""
    return service.make_live(database, name, request)


@router.delete("/{model}", status_code=204)
def delete_model(database: CurrentDatabase, model: str) -> None:
    service.remove(database, model)
