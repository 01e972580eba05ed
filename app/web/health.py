"""Probes for load balancers, orchestrators and Prometheus."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from app.web.runtime import CurrentRuntime

router = APIRouter(tags=["health"])


class Status(BaseModel):
    status: str


@router.get("/health")
async def health() -> Status:
    """The process is up."""
    return Status(status="ok")


@router.get("/ready")
def ready(runtime: CurrentRuntime) -> Status:
    """The database answers and the kernels are compiled."""
    runtime.check_ready()
    return Status(status="ready")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(runtime: CurrentRuntime) -> PlainTextResponse:
    """Requests, the queue and fit times, in Prometheus's text format."""
    return PlainTextResponse(runtime.metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
