from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.db.pages import Page
from app.models import service
from app.models.schemas import LiveRequest, Model, ModelPageRequest
from app.web.files import CSV, CSV_ANSWER, download_headers
from app.web.runtime import CurrentRuntime

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def list_models(runtime: CurrentRuntime, page: Annotated[ModelPageRequest, Query()]) -> Page[Model]:
    return service.list_page(runtime.database, page)


@router.get("/{model}")
def get_model(runtime: CurrentRuntime, model: str) -> Model:
    """By id, by `name` for the live version, or by `name@3`."""
    return service.get(runtime.database, model)


@router.get("/{model}/validation", response_class=StreamingResponse, responses=CSV_ANSWER)
def get_validation_rows(runtime: CurrentRuntime, model: str) -> StreamingResponse:
    """The held-out rows, with the predictions that the metrics come from."""
    rows = service.validation_rows(runtime.database, model)
    return StreamingResponse(rows, media_type=CSV, headers=download_headers("validation.csv"))


@router.put("/{name}/live")
def set_live_version(runtime: CurrentRuntime, name: str, request: LiveRequest) -> Model:
    """Choose the version that `name` refers to."""
    return service.make_live(runtime.database, name, request)


@router.delete("/{model}", status_code=204)
def delete_model(runtime: CurrentRuntime, model: str) -> None:
    service.remove(runtime.database, model)
