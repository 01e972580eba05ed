from typing import Annotated

from fastapi import APIRouter, Query

from app.predictions.schemas import Predictions, PredictQuery, PredictRequest
from app.web.runtime import CurrentRuntime

router = APIRouter(prefix="/predict", tags=["predictions"])


@router.get("")
def predict(runtime: CurrentRuntime, query: Annotated[PredictQuery, Query()]) -> Predictions:
    return runtime.predictor.predict_csv(query.model, query.x)


@router.post("")
def predict_rows(runtime: CurrentRuntime, request: PredictRequest) -> Predictions:
    return runtime.predictor.predict(request.model, request.rows)
