"""All that differs between classification, regression and novelty detection."""

from pnpe.scoring.predictor import TaskName
from pnpe.training.specification import Params
from pnpe.training.tasks.base import Task
from pnpe.training.tasks.classification import Classification
from pnpe.training.tasks.novelty import Novelty
from pnpe.training.tasks.nu import NuClassification, NuRegression
from pnpe.training.tasks.regression import Regression

TASKS: dict[TaskName, Task] = {task.name: task for task in (Classification(), Regression(), Novelty())}
_WITH_NU: dict[TaskName, Task] = {task.name: task for task in (NuClassification(), NuRegression())}


def task_for(name: TaskName, params: Params) -> Task:
    return TASKS[name] if params.nu is None else _WITH_NU.get(name, TASKS[name])


def foreign_params(task: Task) -> list[str]:
    """The parameters that only other tasks take."""
    return sorted({name for other in TASKS.values() for name in other.own_params} - set(task.own_params))


def foreign_fields(task: Task) -> list[str]:
    """Likewise for the fields of a spec."""
    return sorted({name for other in TASKS.values() for name in other.own_fields} - set(task.own_fields))
