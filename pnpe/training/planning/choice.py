"""What `task: "auto"` stands for."""

from pnpe.errors import quoted
from pnpe.scoring.predictor import TaskName
from pnpe.tables.profile import MAX_LISTED_VALUES, ColumnProfile

_CONTENTS = {"categorical": "categories", "text": "text", "datetime": "dates", "vector": "vectors"}


def choose_task(target: ColumnProfile) -> tuple[TaskName, str]:
    """The task, and the reason as a sentence."""
    task: TaskName = "classification"
    if target.type != "numeric":
        contents = _CONTENTS[target.type]
    elif target.distinct > MAX_LISTED_VALUES:
        task, contents = "regression", f"more than {MAX_LISTED_VALUES} different numbers"
    elif target.integers is False:
        task, contents = "regression", "fractions"
    else:
        contents = f"only {target.distinct} different whole numbers"
    return task, f"The target {quoted(target.name)} holds {contents}, which calls for {task}."
