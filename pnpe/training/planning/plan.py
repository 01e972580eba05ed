"""Checks a specification against the data's profile and resolves its defaults, without reading a row."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Generic

from pnpe.errors import Invalid, listed, quoted
from pnpe.features.schema import Schema
from pnpe.tables.cells.words import match_names
from pnpe.tables.joining.profiles import Part, join_profiles
from pnpe.tables.profile import MAX_LISTED_VALUES, ColumnProfile, Profile
from pnpe.training.data.selection import choose_schema
from pnpe.training.planning import long_tables
from pnpe.training.planning.choice import choose_task
from pnpe.training.planning.inheritance import inherit
from pnpe.training.planning.parameters import lift_fields, resolve_params, resolve_search
from pnpe.training.planning.recipe import with_recipe
from pnpe.training.report import Report
from pnpe.training.specification import Spec, Specification, Split
from pnpe.training.tasks import Task, task_for


@dataclass(frozen=True)
class Plan(Generic[Spec]):
    spec: Spec  # resolved; planning it again changes nothing
    profile: Profile  # of all the parts' rows
    schema: Schema  # of several targets, the first's; they have the same `features`
    members: dict[str, Specification] | None = None  # the resolved job of each of several targets

    @property
    def jobs(self) -> dict[str, Specification]:
        """By target, with "" for the only one."""
        return self.members or {"": self.spec}


def plan(spec: Spec, parts: list[Part], test: Profile | None, parent: Report | None) -> Plan[Spec]:
    """`parts` are the tables whose rows are joined, and `parent` is the report of `from_model`."""
    spec = lift_fields(spec)
    ignore = spec.ignore if parent is None or "ignore" in spec.model_fields_set else parent.request.ignore
    data = join_profiles(parts, ignore)
    if parent is not None:
        spec = inherit(spec, parent, data, has_test_set=test is not None)
    spec = with_recipe(spec)
    target = _target(spec, data)
    if target is not None and target.lists and spec.task != "novelty":
        raise Invalid(
            "invalid_request",
            f"The target {quoted(target.name)} holds lists, not one label or number a row. Give each item "
            "a column of its own or, if each list is a class, set the type to categorical (`types`).",
        )
    task, reason = _task(spec, target, data)
    if test is not None and spec.validation and "validation" in spec.model_fields_set:
        raise Invalid("invalid_request", "Give `validation` or a test set, not both.")
    if test is None:
        spec = spec.model_copy(update=long_tables.defaults(spec, data.rows, target))
    validation = spec.validation if test is None else 0.0
    ignore, weight = _ignored(spec.ignore, data, target), spec.weight
    if weight is None and data.default_weight not in (target and target.name, *ignore):
        weight = data.default_weight
    resolved = spec.model_copy(
        update={
            "target": target and target.name,
            "task": task.name,
            "ignore": ignore,
            "weight": None if weight is None else _weight(weight, data, target),
            "validation": validation,
            "split": spec.split and _split(spec.split, validation, data, target),
            "params": resolve_params(spec, task, reason),
            "search": target and resolve_search(spec, task, target),
        }
    )
    resolved = task.resolve(resolved, target)
    schema, _ = choose_schema(resolved, data)
    if test is not None and not (test.indices and data.indices):
        needed = schema.used + ([schema.target.name] if schema.target else [])
        schema.locate(needed, list(test.by_name()), "The test dataset")
    return Plan(resolved, data, schema)


def _target(spec: Specification, data: Profile) -> ColumnProfile | None:
    """For novelty, the column of labels to leave out, if there is one."""
    if spec.sole_target is not None:
        return find_columns(data, [spec.sole_target], "target")[0]
    usual = None if data.default_target is None else data.by_name()[data.default_target]
    if spec.task == "novelty":
        return usual if usual and (data.indices or usual.type == "categorical") else None
    if usual is None:
        raise Invalid(
            "target_required",
            f"Set `target` to the column to predict: {listed(list(data.by_name()))}. "
            "To find unusual rows instead, set `task` to novelty.",
        )
    return usual


def _task(spec: Specification, target: ColumnProfile | None, data: Profile) -> tuple[Task, str | None]:
    """With the reason, if the choice was ours."""
    if spec.task != "auto":
        return task_for(spec.task, spec.params), None
    assert target is not None
    (name, reason), rows = choose_task(target.name, data), data.rows
    if name == "classification" and target.distinct > max(MAX_LISTED_VALUES, (rows - target.missing) / 2):
        raise Invalid(
            "too_many_classes",
            f"The target {quoted(target.name)} has {target.distinct:,} different values in {rows:,} rows. "
            "Check that it is the right column. If it is, set `task`, as to classification for classes.",
        )
    return task_for(name, spec.params), reason


def find_columns(data: Profile, names: list[str], field: str) -> list[ColumnProfile]:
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
    [column] = find_columns(data, [name], "weight")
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
    ignored = [column.name for column in find_columns(data, names, "ignore")]
    if target and target.name in ignored:
        raise Invalid("invalid_request", f"`ignore` names the target, {quoted(target.name)}. Take it out.")
    return ignored


def _split(split: Split, validation: float, data: Profile, target: ColumnProfile | None) -> Split:
    if validation == 0:
        raise Invalid("invalid_request", "`split` needs a `validation` above 0, and no test set.")
    kind = "group" if split.time is None else "time"
    [column] = find_columns(data, [split.column], f"split.{kind}")
    if column is target:
        raise Invalid("invalid_request", f"`split.{kind}` names the target. Name another column.")
    if column.type == "vector":
        raise Invalid(
            "invalid_request", f"`split.{kind}` cannot be {quoted(column.name)}, which holds vectors."
        )
    if kind == "time" and column.type not in ("datetime", "numeric"):
        raise Invalid(
            "invalid_request",
            f"`split.time` needs dates or numbers, but {quoted(column.name)} is {column.type}.",
        )
    if column.distinct < 2:
        raise Invalid("invalid_request", f"`split.{kind}`: column {quoted(column.name)} has only one value.")
    return Split.model_validate({kind: column.name})
