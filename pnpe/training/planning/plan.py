"""Checks a training request against the data's profile and resolves its defaults, before it is queued."""

import re
from difflib import get_close_matches

from app.ids import MAX_NAME_LENGTH, is_model_name
from pnpe.errors import Invalid, listed, quoted
from pnpe.features.schema import Schema
from pnpe.tables.cells.words import match_names
from pnpe.tables.profile import MAX_LISTED_VALUES, ColumnProfile, Profile
from pnpe.training.data.selection import choose_schema
from pnpe.training.planning.choice import choose_task
from pnpe.training.planning.parameters import resolve_params, resolve_search
from pnpe.training.specification import Split, TrainRequest
from pnpe.training.tasks import TASKS, Task

_EXTENSIONS = re.compile(r"(?i)(\.(csv|tsv|txt|data|libsvm|svm|xlsx?|parquet|jsonl?|ndjson|arff|gz|zip))+$")


def resolve(
    request: TrainRequest, dataset_name: str, data: Profile, test: Profile | None, max_grid_size: int
) -> tuple[TrainRequest, Schema]:
    target = _target(request, data)
    task, reason = _task(request, target, data.rows)
    if test is not None and request.validation and "validation" in request.model_fields_set:
        raise Invalid("invalid_request", "Give `validation` or `test_dataset_id`, not both.")
    validation = request.validation if test is None else 0.0
    resolved = request.model_copy(
        update={
            "target": target and target.name,
            "name": request.name or _model_name(dataset_name),
            "task": task.name,
            "ignore": _ignored(request.ignore, data, target),
            "weight": None if request.weight is None else _weight(request.weight, data, target),
            "validation": validation,
            "split": request.split and _split(request.split, validation, data, target),
            "params": resolve_params(request, task, reason),
            "search": target and resolve_search(request, task, target, max_grid_size),
        }
    )
    resolved = task.resolve(resolved, target)
    schema, _ = choose_schema(resolved, data)
    if test is not None and not (test.indices and data.indices):
        needed = schema.used + ([schema.target.name] if schema.target else [])
        schema.locate(needed, list(test.by_name()), "The test dataset")
    return resolved, schema


def _target(request: TrainRequest, data: Profile) -> ColumnProfile | None:
    """For novelty, the column of labels to leave out, if there is one."""
    if request.target is not None:
        return _columns(data, [request.target], "target")[0]
    usual = None if data.default_target is None else data.by_name()[data.default_target]
    if request.task == "novelty":
        return usual if usual and (data.indices or usual.type == "categorical") else None
    if usual is None:
        raise Invalid(
            "target_required",
            f"Set `target` to the column to predict: {listed(list(data.by_name()))}. "
            "To find unusual rows instead, set `task` to novelty.",
        )
    return usual


def _task(request: TrainRequest, target: ColumnProfile | None, rows: int) -> tuple[Task, str | None]:
    """With the reason, if the choice was ours."""
    if request.task != "auto":
        return TASKS[request.task], None
    assert target is not None
    name, reason = choose_task(target)
    if name == "classification" and target.distinct > max(MAX_LISTED_VALUES, (rows - target.missing) / 2):
        raise Invalid(
            "too_many_classes",
            f"The target {quoted(target.name)} has {target.distinct:,} different values in {rows:,} rows. "
            "Check that it is the right column. If they are classes, set `task` to classification.",
        )
    return TASKS[name], reason


def _model_name(dataset_name: str) -> str:
    name = re.sub(r"[@/]", "-", _EXTENSIONS.sub("", dataset_name))[:MAX_NAME_LENGTH].strip()
    return name if is_model_name(name) else "model"


def _columns(data: Profile, names: list[str], field: str) -> list[ColumnProfile]:
    columns = data.by_name()
    matches = match_names(names, columns)
    for name in names:
        if name not in matches:
            by_case = {known.casefold(): known for known in columns}
            close = get_close_matches(name[:200].casefold(), by_case, n=1)
            hint = f"Did you mean {quoted(by_case[close[0]])}? " if close else ""
            raise Invalid(
                "unknown_column",
                f"`{field}`: there is no column {quoted(name)}. {hint}"
                f"The columns are {listed(list(columns))}.",
            )
    return [columns[matches[name]] for name in names]


def _weight(name: str, data: Profile, target: ColumnProfile | None) -> str:
    [column] = _columns(data, [name], "weight")
    if column is target:
        raise Invalid("invalid_request", "`weight` names the target. Name another column.")
    if column.type != "numeric":
        fault = f"is {column.type}"
    elif column.missing > (target.missing if target else 0):
        fault = f"has no number in {column.missing:,} of its rows"
    elif float(column.min or 0) < 0:
        fault = f"goes down to {column.min:g}"
    elif not column.max:
        fault = "is 0 in every row"
    else:
        return column.name
    raise Invalid(
        "invalid_weight",
        f"`weight`: column {quoted(column.name)} {fault}. Give each row a positive number, "
        "or 0 to leave it out.",
    )


def _ignored(names: list[str], data: Profile, target: ColumnProfile | None) -> list[str]:
    if names and data.indices:
        raise Invalid("invalid_request", "`ignore` does not apply to LIBSVM text. Leave it out.")
    ignored = [column.name for column in _columns(data, names, "ignore")]
    if target and target.name in ignored:
        raise Invalid("invalid_request", f"`ignore` names the target, {quoted(target.name)}. Take it out.")
    return ignored


def _split(split: Split, validation: float, data: Profile, target: ColumnProfile | None) -> Split:
    if validation == 0:
        raise Invalid("invalid_request", "`split` needs a `validation` above 0, and no `test_dataset_id`.")
    kind = "group" if split.time is None else "time"
    [column] = _columns(data, [split.column], f"split.{kind}")
    if column is target:
        raise Invalid("invalid_request", f"`split.{kind}` names the target. Name another column.")
    if kind == "time" and column.type not in ("datetime", "numeric"):
        raise Invalid(
            "invalid_request",
            f"`split.time` needs dates or numbers, but {quoted(column.name)} is {column.type}.",
        )
    if column.distinct < 2:
        raise Invalid("invalid_request", f"`split.{kind}`: column {quoted(column.name)} has only one value.")
    return Split.model_validate({kind: column.name})
