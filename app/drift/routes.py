from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.drift import service
from app.drift.recorder import Recorder
from app.drift.schemas import DriftRequest, ModelDrift, TrafficDrift, TrafficQuery
from app.web.delegating import delegate
from app.web.dependencies import CurrentDatabase, from_runtime

router = APIRouter(prefix="/models/{model}/drift", tags=["drift"])

CurrentRecorder = Annotated[Recorder, from_runtime("recorder")]


@router.post("", response_model=ModelDrift)
async def measure_drift(request: Request, model: str, body: DriftRequest) -> Response:
    """How far a dataset's columns, and the predictions for it, are from those of training."""
    return await delegate(request, service.DriftOrder(model=model, **dict(body)))


@router.get("")
def get_drift(
    database: CurrentDatabase, recorder: CurrentRecorder, model: str, query: Annotated[TrafficQuery, Query()]
) -> TrafficDrift:
    """The same, for the rows that this version was lately asked to predict. Only their counts are kept."""
    return service.of_traffic(database, recorder, model, query.hours)
