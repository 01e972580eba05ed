"""Assembles the HTTP application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI

from app.console import routes as console
from app.cuts import routes as cuts
from app.datasets import routes as datasets
from app.deletion import routes as deletion
from app.drift import routes as drift
from app.evaluations import routes as evaluations
from app.jobs import routes as jobs
from app.model_files import routes as model_files
from app.models import routes as models
from app.monitoring import routes as monitoring
from app.open_inference import routes as open_inference
from app.open_inference.schemas import InferenceRequest
from app.predictions import routes as predictions
from app.predictions.schemas import PredictRequest
from app.runtime import Runtime
from app.settings import Settings
from app.web import openapi
from app.web.access import CheckAccess
from app.web.guards import LimitBody, refuse_stray_query
from app.web.observing import Observe
from app.web.problems import install_handlers

_RESOURCES = (
    datasets,
    deletion,
    jobs,
    models,
    model_files,
    cuts,
    evaluations,
    drift,
    predictions,
    open_inference,
    monitoring,
)


def create_app(settings: Settings, runtime: Runtime | None = None) -> FastAPI:
    """Without a runtime, the application can only describe itself."""
    app = FastAPI(
        title="pnpe",
        summary="Trains certified kernel SVMs and serves their predictions.",
        version=version("pnpe"),
        responses=openapi.ERRORS,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # `Observe` does that
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        # The stock pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
    )
    app.state.runtime = runtime
    app.router.routes += predictions.hot_router.routes  # matched first, and with nothing around it
    for resource in _RESOURCES:
        app.include_router(resource.router, dependencies=[Depends(refuse_stray_query)])
    console.install(app)
    install_handlers(app)
    openapi.complete(app, PredictRequest, InferenceRequest)
    app.add_middleware(LimitBody, max_upload_bytes=settings.max_upload_bytes)
    app.add_middleware(CheckAccess, settings=settings)
    app.add_middleware(Observe)
    return app
