"""Between a specification and the engine's estimators."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pnpe.errors import Invalid
from pnpe.training.specification import Params
from pnpe.training.tasks import Task, foreign_params
from pnpe.training.tasks.base import PosedProblem
from pnpe_core import InputError, collect_warnings


def estimator_arguments(task: Task, params: Params, formulation: PosedProblem) -> dict[str, Any]:
    return params.model_dump(exclude=set(foreign_params(task))) | formulation.arguments


@contextmanager
def engine_warnings() -> Iterator[list[str]]:
    """Collects the engine's warnings, and gives its refusals a code."""
    try:
        with collect_warnings() as messages:
            yield messages
    except InputError as error:
        raise Invalid("training_failed", str(error)) from error
