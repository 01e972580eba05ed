"""Checks a training request against the data's profile and resolves its defaults, before it is queued."""

import re
from difflib import get_close_matches

from app.errors import Invalid, listed, quoted
from app.features.labels import class_weights
from app.features.schema import Schema
from app.ids import MAX_NAME_LENGTH, is_model_name
from app.tabular.cells.words import match_names, usual_spellings
from app.tabular.profile import MAX_LISTED_VALUES, ColumnProfile, Profile
from app.training.metrics.classes import MAX_CLASSES
from app.training.request import Split, TrainRequest
from app.training.selection import choose_schema

_EXTENSIONS = re.compile(r"(?i)(\.(csv|tsv|txt|data|libsvm|svm|xlsx?|parquet|jsonl?|ndjson|arff|gz|zip))+$")


def resolve(
    request: TrainRequest, dataset_name: str, data: Profile, test: Profile | None
) -> tuple[TrainRequest, Schema]:
    if request.target is None and data.default_target is None:
        raise Invalid(
            "target_required", f"Set `target` to the column to predict: {listed(list(data.by_name()))}."
        )
    [target] = _columns(
        data, [str(data.default_target) if request.target is None else request.target], "target"
    )
    _check_task(request, target, data.rows)
    _check_classes(request, target)
    if test is not None and request.validation and "validation" in request.model_fields_set:
        raise Invalid("invalid_request", "Give `validation` or `test_dataset_id`, not both.")
    validation = request.validation if test is None else 0.0
    seed = request.seed if request.params.random_state is None else request.params.random_state
    resolved = request.model_copy(
        update={
            "target": target.name,
            "name": request.name or _model_name(dataset_name),
            "task": "classification",
            "ignore": _ignored(request.ignore, data, target),
            "validation": validation,
            "split": request.split and _split(request.split, validation, data, target),
            "params": request.params.model_copy(update={"random_state": seed, "C": request.params.C or 1.0}),
        }
    )
    schema, _ = choose_schema(resolved, data)
    if test is not None and not (test.indices and data.indices):
        schema.locate([*schema.used, target.name], list(test.by_name()), "The test dataset")
    return resolved, schema


def check_class_count(target: str, some_classes: list[str], count: int) -> None:
    if count < 2:
        held = f"only one class, {listed(some_classes)}" if some_classes else "fewer than two labels"
        raise Invalid(
            "one_class", f"The target {quoted(target)} has {held}. Training needs at least two classes."
        )
    if count > MAX_CLASSES:
        raise Invalid(
            "too_many_classes",
            f"The target {quoted(target)} has {count:,} classes, over the limit of {MAX_CLASSES:,}. "
            "Check that it is the right column.",
        )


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


def _check_task(request: TrainRequest, target: ColumnProfile, rows: int) -> None:
    """Unless told, the target has to look like classes."""
    if request.task != "auto" or target.distinct < 2:
        return
    many = target.distinct > MAX_LISTED_VALUES
    override = "If they are classes, set `task` to classification."
    if target.type == "numeric" and (many or not target.integers):
        raise Invalid(
            "unsupported_task",
            f"The target {quoted(target.name)} holds fractions or more than {MAX_LISTED_VALUES} different "
            f"numbers, which calls for regression, and this release only classifies. {override}",
        )
    if many and 2 * target.distinct > rows - target.missing:
        raise Invalid(
            "too_many_classes",
            f"The target {quoted(target.name)} has {target.distinct:,} different values in {rows:,} rows. "
            f"Check that it is the right column. {override}",
        )


def _check_classes(request: TrainRequest, target: ColumnProfile) -> None:
    counts = {each.value: each.count for each in target.top}
    if len(counts) < target.distinct:  # the profile does not list them all
        check_class_count(target.name, [], target.distinct)
        return
    counts |= dict.fromkeys(target.strays, 1)
    classes = sorted(set(usual_spellings(counts).values()))
    check_class_count(target.name, classes, len(classes))
    if isinstance(request.params.class_weight, dict):
        class_weights(request.params.class_weight, classes)


def _ignored(names: list[str], data: Profile, target: ColumnProfile) -> list[str]:
    if names and data.indices:
        raise Invalid("invalid_request", "`ignore` does not apply to LIBSVM text. Leave it out.")
    ignored = [column.name for column in _columns(data, names, "ignore")]
    if target.name in ignored:
        raise Invalid("invalid_request", f"`ignore` names the target, {quoted(target.name)}. Take it out.")
    return ignored


def _split(split: Split, validation: float, data: Profile, target: ColumnProfile) -> Split:
    if validation == 0:
        raise Invalid("invalid_request", "`split` needs a `validation` above 0, and no `test_dataset_id`.")
    kind = "group" if split.time is None else "time"
    [column] = _columns(data, [split.column], f"split.{kind}")
    if column.name == target.name:
        raise Invalid("invalid_request", f"`split.{kind}` names the target. Name another column.")
    if kind == "time" and column.type not in ("datetime", "numeric"):
        raise Invalid(
            "invalid_request",
            f"`split.time` needs dates or numbers, but {quoted(column.name)} is {column.type}.",
        )
    if column.distinct < 2:
        raise Invalid("invalid_request", f"`split.{kind}`: column {quoted(column.name)} has only one value.")
    return Split.model_validate({kind: column.name})
