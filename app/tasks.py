"""A reading process. Each order names a function and its argument, as JSON."""

import json
import logging
import os
import pkgutil
from collections.abc import Callable
from typing import get_type_hints

import pyarrow as pa
from structlog.contextvars import bound_contextvars

import app.datasets.service  # noqa: F401  (loaded before the first upload needs it)
from app import logs
from app.db import outages
from app.db.engine import Database
from app.errors import CRASHED, Problem, problem_of
from app.processes.children import serve
from app.settings import Settings
from pnpe.errors import Error

logger = logging.getLogger(__name__)

_NICENESS = 5  # predictions come first


def _run_tasks(next_order: Callable[[], str], answer: Callable[[str], None]) -> None:
    os.nice(_NICENESS)
    settings = Settings.model_validate_json(next_order())
    logs.configure(settings)
    database = Database(settings)
    while True:
        order = json.loads(next_order())
        with bound_contextvars(**order.pop("log")):
            answer(json.dumps(_run(database, settings, **order)))
        pa.default_memory_pool().release_unused()


def _run(database: Database, settings: Settings, task: str, order: object) -> dict[str, object]:
    try:
        function = pkgutil.resolve_name(task)
        result = function(database, settings, get_type_hints(function)["order"].model_validate(order))
        return {"answer": result.model_dump(mode="json")}
    except Error as error:
        problem = problem_of(error)
    except MemoryError:
        problem = Problem.of(413, "too_large", "The file needs more memory than the service has. Send less.")
    except Exception as error:
        logger.exception("%s failed", task)
        problem = outages.as_problem(error) or CRASHED
    return {"problem": problem.model_dump()}


if __name__ == "__main__":
    serve(_run_tasks)
