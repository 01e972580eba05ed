import re
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from pydantic import Field, field_validator

from app.errors import NOT_AN_OBJECT, validated
from app.predictions.files import FileOrder
from app.predictions.responding import respond_to_body, respond_to_query
from app.predictions.rows import PredictOrder, as_request
from app.predictions.schemas import DatasetQuery, FileQuery, Predictions, PredictQuery, PredictRequest
from app.predictions.service import RowScorer
from app.web.delegating import delegate
from app.web.dependencies import from_runtime
from app.web.files import CSV, ONE_FILE, OptionsForm, chunks_of
from app.web.guards import refuse_stray_query
from app.web.openapi import ERRORS, json_body, query_of
from pnpe.errors import Invalid
from pnpe.scoring.options import PredictionOptions

_JSON_TYPE = re.compile(r"application/([^;]*\+)?json\s*(;.*)?", re.IGNORECASE)

router = APIRouter(tags=["predictions"])

_SCORED: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {
            CSV: {"schema": {"type": "string"}},
            "application/json": {"schema": {"type": "object", "description": "With answer=json."}},
        }
    }
}

CurrentScorer = Annotated[RowScorer, from_runtime("scorer")]


class _BareRoute(APIRoute):
    """FastAPI's dependencies and parsing cost more than scoring a row. This only hands over the request."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[None, None, Response]]:
        return self.endpoint


hot_router = APIRouter(tags=["predictions"], responses=ERRORS, route_class=_BareRoute)


class RowsForm(OptionsForm, PredictionOptions):
    file: UploadFile
    standard_csv: bool = Field(
        default=False, description="Answer with commas, decimal points and UTF-8, whatever the file has."
    )

    @field_validator("types")
    @classmethod
    def _no_types(cls, types: dict[str, str]) -> dict[str, str]:
        if types:
            raise ValueError("the model's own types apply to the rows that it scores; leave it out")
        return types


@hot_router.get(
    "/predict", operation_id="predict", response_model=Predictions, openapi_extra=query_of(PredictQuery)
)
async def predict(request: Request) -> Response:
    given = request.query_params
    fields = {name: given.getlist(name) if name == "x" else value for name, value in given.items()}
    asked = as_request(validated(PredictQuery, fields, "query"))
    return await respond_to_query(request, request.app.state.runtime.scorer, asked)


@hot_router.post(
    "/predict",
    operation_id="predict_rows",
    response_model=Predictions,
    openapi_extra=json_body(PredictRequest),
)
async def predict_rows(request: Request) -> Response:
    await refuse_stray_query(request)
    if not _JSON_TYPE.fullmatch(request.headers.get("content-type", "")):
        raise Invalid("invalid_request", NOT_AN_OBJECT)
    scorer = request.app.state.runtime.scorer
    return await respond_to_body(request, scorer, PredictOrder(most_rows=scorer.most_rows))


@router.post(
    "/models/{model}/predictions", response_class=FileResponse, responses=_SCORED, dependencies=[ONE_FILE]
)
async def predict_file(
    request: Request,
    model: str,
    form: Annotated[RowsForm, Form(media_type="multipart/form-data")],
    query: Annotated[FileQuery, Query()],
) -> Response:
    """The file's rows as CSV, with the prediction, the scores and any warnings added to each."""
    order = FileOrder(
        model=model,
        options=form.options(),
        asked=PredictionOptions(**query.asked() | form.asked()),
        answer=query.answer,
        standard_csv=form.standard_csv,
    )
    return await delegate(request, order, chunks_of(form.file))


# Not a field of the route above, with which a key that may only predict could then read stored rows.
@router.post("/datasets/{dataset_id}/predictions", response_class=FileResponse, responses=_SCORED)
async def predict_dataset(
    request: Request, dataset_id: str, query: Annotated[DatasetQuery, Query()]
) -> Response:
    """As for a file, but of a dataset's stored one."""
    asked = PredictionOptions(**query.asked())
    order = FileOrder(model=query.model, asked=asked, answer=query.answer, dataset_id=dataset_id)
    return await delegate(request, order)
