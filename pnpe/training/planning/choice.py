"""What `task: "auto"` stands for."""

from pnpe.errors import quoted
from pnpe.scoring.predictor import TaskName
from pnpe.tables.identifiers import is_id_name, is_kind_name
from pnpe.tables.profile import MAX_LISTED_VALUES, ColumnProfile, Profile

_CONTENTS = {"categorical": "categories", "text": "text", "datetime": "dates", "vector": "vectors"}


def choose_task(name: str, data: Profile) -> tuple[TaskName, str]:
    """The task for that target, and the reason as a sentence."""
    target = data.by_name()[name]
    task: TaskName = "classification"
    if target.type != "numeric":
        contents = _CONTENTS[target.type]
    elif target.distinct > MAX_LISTED_VALUES and _numbers_classes(target, data):
        contents = "whole numbers and is named like an id, a code, a class or a label"
    elif target.distinct > MAX_LISTED_VALUES:
        task, contents = "regression", f"more than {MAX_LISTED_VALUES} different numbers"
    elif target.integers is False:
        task, contents = "regression", "fractions"
    else:
        contents = f"only {target.distinct} different whole numbers"
    return task, f"The target {quoted(target.name)} holds {contents}, which calls for {task}."


def _numbers_classes(target: ColumnProfile, data: Profile) -> bool:
    """LIBSVM text, ARFF and some tables call any target a label or a class, even a measurement."""
    if not target.integers:
        return False
    repeats = 2 * target.distinct <= data.rows - target.missing
    return is_id_name(target.name) or (
        is_kind_name(target.name) and repeats and target.name != data.default_target
    )
