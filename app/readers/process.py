"""A reading process. Each order names a function and its argument, as JSON."""

import json
import logging
import os
import pkgutil
from collections.abc import Callable
from typing import get_type_hints

import pyarrow as pa
from sqlalchemy.exc import OperationalError

import app.datasets.service  # noqa: F401  (loaded before the first upload needs it)
from app.children import serve
from app.db.engine import Database
from app.errors import CRASHED, NO_DATABASE, Problem, ServiceError
from app.settings import Settings

logger = logging.getLogger(__name__)

_NICENESS = 5  # predictions come first


def _run_tasks(next_order: Callable[[], str], answer: Callable[[str], None]) -> None:
    os.nice(_NICENESS)
    settings = Settings.model_validate_json(next_order())
    database = Database(settings)
    while True:
        answer(json.dumps(_run(database, settings, **json.loads(next_order()))))
        pa.default_memory_pool().release_unused()


def _run(database: Database, settings: Settings, task: str, order: object) -> dict[str, object]:
    try:
        function = pkgutil.resolve_name(task)
        result = function(database, settings, get_type_hints(function)["order"].model_validate(order))
        return {"answer": result.model_dump(mode="json")}
    except ServiceError as error:
        problem = error.problem
    except MemoryError:
        problem = Problem.of(413, "too_large", "The file needs more memory than the service has. Send less.")
    except Exception as error:
        logger.exception("%s failed", task)
        problem = NO_DATABASE if isinstance(error, OperationalError) else CRASHED
    return {"problem": problem.model_dump()}


if __name__ == "__main__":
    serve(_run_tasks)
