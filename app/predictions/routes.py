from collections.abc import Callable, Coroutine
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from pydantic import Field, field_validator

from app.predictions import files
from app.predictions.schemas import FileOrder, FileQuery, Predictions, PredictQuery, PredictRequest
from app.predictions.service import RowScorer
from app.web.dependencies import CurrentPool, from_runtime
from app.web.files import CSV, CSV_ANSWER, FileForm, ReceivedFile, download_headers
from app.web.openapi import ERRORS, query_of
from app.web.problems import validated

router = APIRouter(tags=["predictions"])

CurrentScorer = Annotated[RowScorer, from_runtime("scorer")]


class _BareRoute(APIRoute):
    """FastAPI's dependencies and parsing cost more than scoring a row. This only hands over the request."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[None, None, Response]]:
        return self.endpoint


hot_router = APIRouter(tags=["predictions"], responses=ERRORS, route_class=_BareRoute)


class RowsForm(FileForm):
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
    query = validated(PredictQuery, fields, "query")
    answer = await request.app.state.runtime.scorer.predict_csv(query.model, query.x)
    return Response(answer.model_dump_json(), media_type="application/json")


@router.post("/predict")
async def predict_rows(scorer: CurrentScorer, request: PredictRequest) -> Predictions:
    return await scorer.predict(request.model, request.rows)


@router.post("/models/{model}/predictions", response_class=FileResponse, responses=CSV_ANSWER)
async def predict_file(
    pool: CurrentPool,
    model: str,
    form: Annotated[RowsForm, Form(media_type="multipart/form-data")],
    query: Annotated[FileQuery, Query()],
    folder: ReceivedFile,
) -> FileResponse:
    """The file's rows as CSV, with the prediction, the scores and any warnings added to each."""
    order = FileOrder(
        answer=query.answer,
        model=model,
        options=form.options(),
        input=folder.input,
        output=folder.output,
        standard_csv=form.standard_csv,
    )
    receipt = await pool.run(files.predict_file, order)
    headers = download_headers(f"predictions.{query.answer}", receipt.warnings) | {
        "Pnpe-Model-Id": receipt.model_id
    }
    media_type = f"{CSV}; charset={receipt.charset}" if query.answer == "csv" else "application/json"
    return FileResponse(folder.output, media_type=media_type, headers=headers)
