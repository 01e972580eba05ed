import json
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request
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
from app.predictions.routes import CurrentScorer
from app.web.dependencies import CurrentDatabase
from app.web.openapi import json_body
from app.web.problems import validated
from pnpe.errors import Invalid

_REFUSAL = {"model": InferenceProblem, "description": "A problem, as plain JSON."}

router = APIRouter(prefix="/v2", tags=["inference"], responses={"4XX": _REFUSAL, "5XX": _REFUSAL})

_INFER: dict[str, Any] = {"response_model_exclude_none": True, "openapi_extra": json_body(InferenceRequest)}


async def _read_body(
    request: Request,
    inference_header_content_length: Annotated[
        int | None, Header(ge=0, description="The length of the JSON, if binary tensors follow it.")
    ] = None,
) -> tuple[InferenceRequest, bytes]:
    """The protocol's clients may send no Content-Type, so FastAPI cannot do this."""
    body = await request.body()
    end = inference_header_content_length or len(body)
    try:
        return validated(InferenceRequest, json.loads(body[:end]), "body"), body[end:]
    except (ValueError, RecursionError):
        raise Invalid("invalid_request", "The body is not valid JSON. Send it without compression.") from None


Body = Annotated[tuple[InferenceRequest, bytes], Depends(_read_body)]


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
async def v2_infer(scorer: CurrentScorer, model: str, body: Body) -> InferenceResponse:
    return await service.infer(scorer, model, *body)


@router.get("/models/{model}/versions/{version}")
def v2_version_metadata(database: CurrentDatabase, model: str, version: str) -> ModelMetadata:
    return v2_model_metadata(database, f"{model}@{version}")


@router.get("/models/{model}/versions/{version}/ready")
async def v2_version_ready(
    scorer: CurrentScorer, readiness: CurrentReadiness, model: str, version: str
) -> ModelReady:
    return await v2_model_ready(scorer, readiness, f"{model}@{version}")


@router.post("/models/{model}/versions/{version}/infer", **_INFER)
async def v2_version_infer(scorer: CurrentScorer, model: str, version: str, body: Body) -> InferenceResponse:
    return await v2_infer(scorer, f"{model}@{version}", body)
