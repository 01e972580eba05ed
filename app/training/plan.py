"""Checks a training request against the data's profile and resolves its defaults, before it is queued."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from app.errors import Invalid, listed, quoted
from app.ids import MAX_NAME_LENGTH, is_model_name
from app.tabular.features import Features, IndexedFeatures, NamedFeatures
from app.tabular.libsvm import LABEL_COLUMN
from app.tabular.numbers import parse_number
from app.tabular.profile import MAX_LISTED_VALUES, ColumnProfile, Profile
from app.training.request import Params, TrainRequest

MAX_CLASSES = 1000


def resolve(request: TrainRequest, dataset_name: str, data: Profile, test: Profile | None) -> TrainRequest:
    target = _target(request, data)
    _check_classes(request, target)
    if test is not None and request.validation and "validation" in request.model_fields_set:
        raise Invalid("invalid_request", "Give `validation` or `test_dataset_id`, not both.")
    seed = request.seed if request.params.random_state is None else request.params.random_state
    resolved = request.model_copy(
        update={
            "target": target.name,
            "name": request.name or _model_name(dataset_name),
            "task": "classification",
            "validation": request.validation if test is None else 0.0,
            "params": request.params.model_copy(update={"random_state": seed}),
        }
    )
    _check_ignored(resolved, data)
    features = select_features(resolved, data.by_name(), data.indices)
    _check_features(features, data, "dataset")
    if test is not None:
        _check_features(features, test, "test dataset")
        _column(test, target.name, "test_dataset_id")
    return resolved


def select_features(request: TrainRequest, columns: Iterable[str], indices: range) -> Features:
    if indices:
        return IndexedFeatures(indices)
    left_out = {request.target, *request.ignore}
    return NamedFeatures([name for name in columns if name not in left_out])


def check_class_weight(params: Params, classes: list[str]) -> None:
    if isinstance(params.class_weight, dict) and (unknown := sorted(params.class_weight.keys() - classes)):
        raise Invalid(
            "unknown_class",
            f"`params.class_weight` names {listed(unknown)}, but the classes are {listed(classes)}.",
        )


def _model_name(dataset_name: str) -> str:
    stem = re.sub(r"(?i)(\.(csv|tsv|txt|data|libsvm|svm|gz))+$", "", dataset_name)
    name = re.sub(r"[@/]", "-", stem)[:MAX_NAME_LENGTH].strip()
    return name if is_model_name(name) else "model"


def _column(data: Profile, name: str, field: str) -> ColumnProfile:
    columns = data.by_name()
    if name not in columns:
        by_case = {known.casefold(): known for known in columns}
        close = get_close_matches(name[:200].casefold(), by_case, n=1)
        hint = f"Did you mean {quoted(by_case[close[0]])}? " if close else ""
        raise Invalid(
            "unknown_column",
            f"`{field}`: there is no column {quoted(name)}. {hint}The columns are {listed(list(columns))}.",
        )
    return columns[name]


def _target(request: TrainRequest, data: Profile) -> ColumnProfile:
    if request.target is None and not data.indices:
        raise Invalid(
            "target_required", f"Set `target` to the column to predict: {listed(list(data.by_name()))}."
        )
    return _column(data, LABEL_COLUMN if request.target is None else request.target, "target")


def _check_classes(request: TrainRequest, target: ColumnProfile) -> None:
    name = quoted(target.name)
    if target.distinct < 2:
        held = f"only one class, {listed(target.values)}" if target.values else "no labels"
        raise Invalid("one_class", f"The target {name} has {held}. Training needs at least two classes.")
    if request.task == "auto" and target.type == "numeric" and not _few_integers(target):
        raise Invalid(
            "unsupported_task",
            f"The target {name} holds fractions or more than {MAX_LISTED_VALUES} different numbers, which "
            "calls for regression, and this release only classifies. If they are classes, set `task` to "
            "classification.",
        )
    if target.distinct > MAX_CLASSES:
        raise Invalid(
            "too_many_classes",
            f"The target {name} has {target.distinct:,} classes, over the limit of {MAX_CLASSES:,}. "
            "Check that it is the right column.",
        )
    if target.values is not None:
        check_class_weight(request.params, target.values)


def _few_integers(target: ColumnProfile) -> bool:
    numbers = [parse_number(value.replace(",", ".")) for value in target.values or ()]
    return bool(numbers) and all(number is not None and number.is_integer() for number in numbers)


def _check_ignored(request: TrainRequest, data: Profile) -> None:
    if request.ignore and data.indices:
        raise Invalid("invalid_request", "`ignore` does not apply to LIBSVM text. Leave it out.")
    if request.target in request.ignore:
        raise Invalid("invalid_request", f"`ignore` names the target, {quoted(request.target)}. Take it out.")
    for name in sorted(set(request.ignore) - data.by_name().keys()):
        _column(data, name, "ignore")


def _check_features(features: Features, data: Profile, role: str) -> None:
    if isinstance(features, IndexedFeatures) != bool(data.indices):
        raise Invalid(
            "format_mismatch", "The dataset and `test_dataset_id` must be both tables or both LIBSVM text."
        )
    if isinstance(features, IndexedFeatures):
        return
    if not features.names:
        raise Invalid("no_features", "No column is left to learn from. Take one out of `ignore`.")
    columns = data.by_name()
    if absent := [name for name in features.names if name not in columns]:
        raise Invalid("missing_column", f"The {role} lacks {listed(absent)}.")
    if flawed := [name for name in features.names if columns[name].flaw]:
        raise Invalid(
            "invalid_value",
            f"Every cell of a feature must be a number, but in column {quoted(flawed[0])} of the {role}, "
            f"{columns[flawed[0]].flaw}. Correct the file, or add {listed(flawed)} to `ignore`.",
        )
