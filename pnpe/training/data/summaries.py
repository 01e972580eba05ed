"""What each feature's values look like, for a client that builds a form."""

from collections import Counter

import numpy as np

from pnpe.features.inputs import Inputs
from pnpe.features.schema import Schema
from pnpe.tables.profile import MAX_LISTED_VALUES, ColumnProfile, Profile, ValueCount, spell_date
from pnpe.training.report import FeatureSummary

_MOST_SPARSE_FEATURES = 200
_SAMPLE_ROWS = 10_000


def summarise(schema: Schema, inputs: Inputs, profile: Profile) -> list[FeatureSummary]:
    sparse_names = schema.sparse.names if schema.sparse else []
    if len(sparse_names) > _MOST_SPARSE_FEATURES:
        return []
    sample = inputs[np.arange(0, inputs.rows, inputs.rows // _SAMPLE_ROWS + 1)]
    numbers = {name: values for name, values in sample.values.items() if isinstance(values, np.ndarray)}
    columns = profile.by_name()
    if inputs.sparse is not None and sample.sparse is not None:
        numbers |= zip(sparse_names, sample.sparse.toarray().T, strict=False)  # not the spare column
        lows, highs = inputs.sparse.min(axis=0).toarray()[0], inputs.sparse.max(axis=0).toarray()[0]
        for name, low, high in zip(sparse_names, lows, highs, strict=False):
            columns[name] = ColumnProfile(name=name, type="numeric", min=low, max=high)
    for field in schema.fields:
        if columns[field.name].codes:
            counts = Counter(sample.words(field.name).counts()).most_common(MAX_LISTED_VALUES)
            top = [ValueCount(value=value, count=count) for value, count in counts]
            columns[field.name] = ColumnProfile(name=field.name, type="categorical", top=top)
    used = set(schema.used)
    return [
        FeatureSummary(
            name=name,
            type=columns[name].type,
            used=name in used,
            typical=_typical(columns[name], numbers.get(name)),
            levels=[each.value for each in columns[name].top if columns[name].type == "categorical"],
            width=columns[name].width,
            min=columns[name].min,
            max=columns[name].max,
        )
        for name in schema.features
    ]


def _typical(column: ColumnProfile, values: np.ndarray | None) -> float | str | None:
    if column.type in ("categorical", "text"):
        words = [each.value for each in column.top] or column.preview
        return next((word for word in words if word and word not in column.missing_marks), None)
    if column.type == "vector":
        return None
    if values is None or np.isnan(values).all():
        return column.min
    present = np.sort(values[~np.isnan(values)])
    middle = float(present[(len(present) - 1) // 2])
    return middle if column.type == "numeric" else spell_date(middle)
