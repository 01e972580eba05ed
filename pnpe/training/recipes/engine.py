"""Between a specification and the engine's estimators."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pnpe.errors import Error, Invalid
from pnpe.training.specification import Params
from pnpe.training.tasks import Task, foreign_params
from pnpe.training.tasks.base import Formulation


def estimator_arguments(task: Task, params: Params, formulation: Formulation) -> dict[str, Any]:
    return params.model_dump(exclude=set(foreign_params(task))) | formulation.arguments


@contextmanager
def engine_warnings() -> Iterator[list[str]]:
    """Collects the engine's warnings, and gives its refusals a code."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield messages
        except Error:
            raise
        except ValueError as error:
            raise Invalid("training_failed", str(error)) from error
    messages += [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
