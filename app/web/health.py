"""Probes for load balancers and orchestrators."""

from fastapi import APIRouter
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
