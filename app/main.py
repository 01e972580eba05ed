"""Assembles the HTTP application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI

from app.console import routes as console
from app.datasets import routes as datasets
from app.errors import Problem
from app.evaluations import routes as evaluations
from app.jobs import routes as jobs
from app.models import routes as models
from app.predictions import routes as predictions
from app.runtime import Runtime
from app.web import health
from app.web.access import CheckAccess
from app.web.guards import LimitBody, refuse_stray_query
from app.web.observing import Observe
from app.web.problems import MEDIA_TYPE, install_handlers


def create_app(runtime: Runtime) -> FastAPI:
    problem = {"description": "A problem", "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    app = FastAPI(
        title="pnpe",
        summary="Trains certified kernel SVMs and serves their predictions.",
        version=version("pnpe"),
        dependencies=[Depends(refuse_stray_query)],
        responses={"default": problem},
        generate_unique_id_function=lambda route: route.name,
        # The stock pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
    )
    app.state.runtime = runtime
    for resource in (datasets, jobs, models, evaluations, predictions, health):
        app.include_router(resource.router)
    console.install(app)
    install_handlers(app)
    app.add_middleware(LimitBody, max_upload_bytes=runtime.settings.max_upload_bytes)
    app.add_middleware(CheckAccess, settings=runtime.settings)
    app.add_middleware(Observe)
    return app
