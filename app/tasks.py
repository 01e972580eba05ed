"""A process of the pool, and the orders that it takes."""

import logging
from collections.abc import Callable

import pyarrow as pa
from structlog.contextvars import bound_contextvars

from app import logs
from app.cuts.service import CutOrder
from app.datasets.creation import DatasetOrder
from app.db import outages
from app.db.engine import Database
from app.drift.service import DriftOrder
from app.errors import CRASHED, Problem, problem_of
from app.evaluations.service import EvaluationOrder
from app.model_files.service import ExportOrder, ImportOrder
from app.open_inference.service import InferenceOrder
from app.predictions.files import FileOrder
from app.predictions.rows import PredictOrder
from app.processes.children import serve
from app.processes.orders import Context, Envelope, Order, Receipt, Reply
from app.settings import Settings
from pnpe.errors import Error

logger = logging.getLogger(__name__)

_ORDERS: list[type[Order]] = [
    CutOrder,
    DatasetOrder,
    DriftOrder,
    EvaluationOrder,
    ExportOrder,
    FileOrder,
    ImportOrder,
    InferenceOrder,
    PredictOrder,
]
_KINDS = {kind.__name__: kind for kind in _ORDERS}


def _run_orders(next_line: Callable[[], str], answer: Callable[[str], None]) -> None:
    settings = Settings.model_validate_json(next_line())
    logs.configure(settings)
    database = Database(settings)
    while True:
        envelope = Envelope.model_validate_json(next_line())
        with bound_contextvars(**envelope.log):
            outcome = _run(envelope, Context(database, settings, envelope.input, envelope.output))
        answer(Reply(outcome=outcome).model_dump_json())
        pa.default_memory_pool().release_unused()


def _run(envelope: Envelope, context: Context) -> Receipt | Problem:
    try:
        return _KINDS[envelope.kind].model_validate(envelope.order).run(context)
    except Error as error:
        return problem_of(error)
    except MemoryError:
        return Problem.of(413, "too_large", "This needs more memory than the service has. Send less.")
    except Exception as error:
        if context.output.parent.exists():  # or else the caller has gone, and its files with it
            logger.exception("%s failed", envelope.kind)
        return outages.as_problem(error) or CRASHED


if __name__ == "__main__":
    serve(_run_orders)
