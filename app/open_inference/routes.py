from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.models import service as models
from app.monitoring.routes import CurrentReadiness
from app.open_inference import service
from app.open_inference.schemas import (
    InferenceProblem,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from app.predictions.responding import respond_to_body
from app.predictions.routes import CurrentScorer
from app.web.dependencies import CurrentDatabase
from app.web.openapi import json_body

_REFUSAL = {"model": InferenceProblem, "description": "A problem, as plain JSON."}

router = APIRouter(prefix="/v2", tags=["inference"], responses={"4XX": _REFUSAL, "5XX": _REFUSAL})

_INFER: dict[str, Any] = {"response_model": InferenceResponse, "openapi_extra": json_body(InferenceRequest)}

JsonLength = Annotated[
    int | None,
    Header(
        alias="inference-header-content-length",
        ge=0,
        description="The length of the JSON, if binary tensors follow it.",
    ),
]


@router.head("/health/live", include_in_schema=False)
@router.get("/health/live")
async def v2_live() -> ServerLive:
    return ServerLive(live=True)


@router.head("/health/ready", include_in_schema=False)
@router.get("/health/ready")
def v2_ready(readiness: CurrentReadiness) -> ServerReady:
    readiness.check()
    return ServerReady(ready=True)


@router.get("")
async def v2_server_metadata(request: Request) -> ServerMetadata:
    return ServerMetadata(name="pnpe", version=request.app.version, extensions=[])


@router.get("/models/{model}")
def v2_model_metadata(database: CurrentDatabase, model: str) -> ModelMetadata:
    found = models.get(database, model)
    return service.describe(found, models.versions_of(database, found.name))


@router.get("/models/{model}/ready")
async def v2_model_ready(scorer: CurrentScorer, readiness: CurrentReadiness, model: str) -> ModelReady:
    """Loads the model, if it is not loaded."""
    loaded = await scorer.cache.get(model)
    await run_in_threadpool(readiness.check)
    return ModelReady(name=loaded.description.name, ready=True)


@router.post("/models/{model}/infer", **_INFER)
async def v2_infer(
    request: Request, scorer: CurrentScorer, model: str, length: JsonLength = None
) -> Response:
    order = service.InferenceOrder(model=model, json_length=length, most_rows=scorer.most_rows)
    return await respond_to_body(request, scorer, order)


@router.get("/models/{model}/versions/{version}")
def v2_version_metadata(database: CurrentDatabase, model: str, version: str) -> ModelMetadata:
    return v2_model_metadata(database, f"{model}@{version}")


@router.get("/models/{model}/versions/{version}/ready")
async def v2_version_ready(
    scorer: CurrentScorer, readiness: CurrentReadiness, model: str, version: str
) -> ModelReady:
    return await v2_model_ready(scorer, readiness, f"{model}@{version}")


@router.post("/models/{model}/versions/{version}/infer", **_INFER)
async def v2_version_infer(
    request: Request, scorer: CurrentScorer, model: str, version: str, length: JsonLength = None
) -> Response:
    return await v2_infer(request, scorer, f"{model}@{version}", length)
