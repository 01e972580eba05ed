"""Chooses the columns that a model learns from."""

import numpy as np

from pnpe.errors import Invalid, listed, quoted
from pnpe.features.inputs import Inputs
from pnpe.features.labels import is_called_ordinary, ordinary_label
from pnpe.features.schema import Field, IndexedSparse, NamedSparse, NoveltyLabels, Schema
from pnpe.tables.profile import ColumnProfile, Profile
from pnpe.tables.table import Coded
from pnpe.training.specification import Specification

_LEAK_SAMPLE_ROWS = 5000
_FEWEST_ROWS_TO_JUDGE = 20


def choose_schema(
    spec: Specification, profile: Profile, unused: str | None = None
) -> tuple[Schema, list[str]]:
    """The schema for a resolved spec, and warnings about the columns. Rows still hold the `unused` one."""
    is_novelty = spec.task == "novelty"
    target = None if is_novelty else Field.of(str(spec.target), profile.by_name()[str(spec.target)])
    labels = _novelty_labels(profile.by_name()[spec.sole_target]) if is_novelty and spec.sole_target else None
    if profile.indices:
        indexed = IndexedSparse(start=profile.indices.start, stop=profile.indices.stop)
        return Schema(
            columns=[], named_features=[], fields=[], sparse=indexed, target=target, labels=labels
        ), []
    unwanted = {spec.target, spec.weight, *spec.ignore}
    # Every id would be novel once, and no held-out row has a known one of the ids that it is split by.
    features = [
        column.model_copy(update={"identifier": True})
        if column.codes and (is_novelty or (spec.split and spec.split.group == column.name))
        else column
        for column in profile.columns
        if column.name not in unwanted
    ]
    if not features:
        raise Invalid("no_features", "No column is left to learn from. Take one out of `ignore`.")
    sparse_names = [column.name for column in features if column.sparse]
    used, warnings = _informative(
        [column for column in features if not column.sparse and column.name != unused],
        bool(sparse_names),
        profile.rows,
        is_novelty,
    )
    schema = Schema(
        columns=[column.name for column in profile.columns],
        named_features=[column.name for column in features],
        fields=list(map(_field, used)),
        sparse=NamedSparse(names=sparse_names) if sparse_names else None,
        target=target,
        labels=labels,
    )
    return schema, warnings + [warning for column in used for warning in column.warnings][:50]


def _field(column: ColumnProfile) -> Field:
    if column.codes:
        return Field(
            name=column.name, type="categorical", missing_marks=[*column.missing_marks, *column.strays]
        )
    return Field.of(column.name, column)


def _novelty_labels(column: ColumnProfile) -> NoveltyLabels | None:
    """None for a column that was named only to leave it out, whose values a model must not hold."""
    counts = {each.value: each.count for each in column.top}
    if not 0 < column.distinct <= len(counts) or sum(counts.values()) < 2 * len(counts):
        return None
    ordinary = ordinary_label(counts, mostly_ordinary=True)
    is_sure = is_called_ordinary(ordinary) or 2 * counts[ordinary] > sum(counts.values())
    return NoveltyLabels(column=column.name, ordinary=ordinary) if is_sure else None


def _informative(
    columns: list[ColumnProfile], has_others: bool, rows: int, is_novelty: bool
) -> tuple[list[ColumnProfile], list[str]]:
    # One value and some gaps, as in a column of ticks, is two values.
    constant = {column.name for column in columns if column.distinct + (0 < column.missing < rows) < 2}
    if is_novelty:  # another value in such a column is just what it looks for
        constant -= {column.name for column in columns if column.distinct}
    identifiers = {column.name for column in columns if column.identifier}
    used = [column for column in columns if column.name not in constant and column.name not in identifiers]
    if not used and not has_others:
        return columns, ["Every column is constant or like an identifier, so expect a poor model."]
    warnings = []
    for names, reason in (
        (constant, "being constant"),
        (identifiers, "looking like an identifier (to keep one, set its type in the reading option `types`)"),
    ):
        if names:
            in_order = [column.name for column in columns if column.name in names]
            warnings.append(f"Left out for {reason}: {listed(in_order, 100)}.")
    return used, warnings


def leak_warnings(schema: Schema, inputs: Inputs, codes: np.ndarray, group: str | None) -> list[str]:
    """Names the columns that on their own all but fix the label, apart from a `group` that is known to."""
    if inputs.rows < _FEWEST_ROWS_TO_JUDGE or len(schema.used) < 2:
        return []
    rows = np.random.default_rng(0).permutation(inputs.rows)[:_LEAK_SAMPLE_ROWS]
    return [
        f"Column {quoted(name)} gives the target away. If it is not known at prediction time, "
        "add it to `ignore`."
        for name, values in inputs.values.items()
        if name not in schema.widths and name != group and _fixes_label(values[rows], codes[rows])
    ][:10]


def _fixes_label(values: np.ndarray | Coded, codes: np.ndarray) -> bool:
    """Sorted by such a column, neighbours have the same label. `values` are in random order."""
    keys = values.codes if isinstance(values, Coded) else np.nan_to_num(values, nan=np.inf)
    order = np.argsort(keys, kind="stable")
    tied = keys[order][1:] == keys[order][:-1]
    changes = np.diff(codes[order]) != 0
    shares = np.bincount(codes) / len(codes)
    by_chance = 1 - shares @ shares
    if by_chance * len(codes) < _FEWEST_ROWS_TO_JUDGE / 2:
        return False
    if tied.mean() >= 0.5:
        return bool(changes[tied].mean() <= 0.03 * by_chance and changes[~tied].any())
    unavoidable = np.count_nonzero(shares) - 1
    return not isinstance(values, Coded) and changes.sum() - unavoidable <= 0.03 * by_chance * len(codes)
