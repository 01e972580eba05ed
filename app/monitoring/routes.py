"""Probes for load balancers, orchestrators and Prometheus."""

from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from app.monitoring.metrics import ServiceMetrics
from app.monitoring.readiness import Readiness
from app.web.dependencies import from_runtime

router = APIRouter(tags=["health"])

CurrentReadiness = Annotated[Readiness, from_runtime("readiness")]
CurrentMetrics = Annotated[ServiceMetrics, from_runtime("metrics")]


class Status(BaseModel):
    status: str


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def health() -> Status:
    """The process is up."""
    return Status(status="ok")


@router.head("/ready", include_in_schema=False)
@router.get("/ready")
def ready(readiness: CurrentReadiness) -> Status:
    """The database answers, the kernels are compiled, and the process's own trainers have started."""
    readiness.check()
    return Status(status="ready")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(metrics: CurrentMetrics) -> PlainTextResponse:
    """Requests, the queue, fit times and drift, in Prometheus's text format."""
    return PlainTextResponse(metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
