from typing import Annotated

from fastapi import APIRouter, Form, Query
from fastapi.responses import FileResponse
from pydantic import field_validator

from app.predictions import files
from app.predictions.schemas import FileOrder, Predictions, PredictQuery, PredictRequest
from app.web.files import CSV, CSV_ANSWER, FileForm, ReceivedFile, csv_headers
from app.web.runtime import CurrentRuntime

router = APIRouter(tags=["predictions"])


class RowsForm(FileForm):
    @field_validator("types")
    @classmethod
    def _no_types(cls, types: dict[str, str]) -> dict[str, str]:
        if types:
            raise ValueError("the model's own types apply to the rows that it scores; leave it out")
        return types


@router.get("/predict")
async def predict(runtime: CurrentRuntime, query: Annotated[PredictQuery, Query()]) -> Predictions:
    return await runtime.predictor.predict_csv(query.model, query.x)


@router.post("/predict")
async def predict_rows(runtime: CurrentRuntime, request: PredictRequest) -> Predictions:
    return await runtime.predictor.predict(request.model, request.rows)


@router.post("/models/{model}/predictions", response_class=FileResponse, responses=CSV_ANSWER)
async def predict_file(
    runtime: CurrentRuntime,
    model: str,
    form: Annotated[RowsForm, Form(media_type="multipart/form-data")],
    workspace: ReceivedFile,
) -> FileResponse:
    """The file's rows as CSV, with the prediction, the scores and any warnings added to each."""
    order = FileOrder(model=model, options=form.options(), input=workspace.input, output=workspace.output)
    receipt = await runtime.readers.run(files.predict_file, order)
    headers = csv_headers("predictions.csv", receipt.warnings) | {"Pnpe-Model-Id": receipt.model_id}
    return FileResponse(workspace.output, media_type=CSV, headers=headers)
