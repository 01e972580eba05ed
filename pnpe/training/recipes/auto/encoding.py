"""The encoders that the auto recipe starts from. None of them looks at the target."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from pnpe.features.arrays import Matrix
from pnpe.features.encoders import Categories, Dates, Numbers
from pnpe.features.inputs import Inputs
from pnpe.features.pipeline import Encoder, Pipeline
from pnpe.features.scaling import Scaling
from pnpe.features.schema import Schema
from pnpe.features.text import Text
from pnpe.features.vectors import Vectors

_MOST_LEVELS, _FEWEST_A_LEVEL = 20_000, 2  # a level costs the kernel nothing, but one row says nothing of it
_WIDEST_SPARSE_NUMBERS, _DENSE_ENOUGH = 200, 0.25
_TAIL = 0.01
_LARGEST = 1e300  # so that the difference of two numbers is finite
_CYCLES_FOR_NOVELTY = 2


def usual_range(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's range without its wild cells, which lie further from the middle 98% than that is wide."""
    ordered = np.sort(numbers, axis=0).clip(-_LARGEST, _LARGEST)
    tail = min(int(_TAIL * len(ordered)) + 1, (len(ordered) - 1) // 4)
    low, high = ordered[tail], ordered[-1 - tail]
    reach = np.where(high > low, high - low, np.inf)
    return np.maximum(ordered[0], low - reach), np.minimum(ordered[-1], high + reach)


def for_targets(schema: Schema, inputs: Inputs) -> Pipeline:
    """It has no metric yet."""
    pipeline, values = Pipeline(encoders=list(_encoders(schema, inputs))), inputs.sparse
    if values is not None:
        height, width = values.shape
        if schema.sparse and (
            width <= _WIDEST_SPARSE_NUMBERS or values.nnz >= _DENSE_ENOUGH * height * width
        ):
            pipeline.sparse_numbers = len(schema.sparse.names)
        pipeline.sparse_scaling = Scaling.fit(values, "none") if pipeline.sparse_numbers else _damped(values)
    return pipeline


def _encoders(schema: Schema, inputs: Inputs) -> Iterator[Encoder]:
    if numeric := [field.name for field in schema.fields if field.type == "numeric"]:
        yield Numbers.fit(inputs, numeric, "none")
    for field in schema.fields:
        if field.type == "datetime":
            yield _with_cycles(Dates.fit(inputs, field.name), 1)
        elif field.type == "categorical":
            yield Categories.fit(inputs, field.name, _MOST_LEVELS, _FEWEST_A_LEVEL)
    yield from (Vectors.fit(inputs, name, "auto") for name in schema.widths)
    yield from (Text.fit(inputs, field.name) for field in schema.fields if field.type == "text")


def _damped(values: sparse.csr_matrix) -> Scaling:
    """Counts are treated as a text's words are."""
    scaling = Scaling.fit(values, "auto")
    if not scaling.unit_rows:
        return scaling
    rarity = 1 + np.log((1 + values.shape[0]) / (1 + values.getnnz(axis=0)))
    return Scaling(offset=scaling.offset, divisor=1 / rarity, unit_rows=True, damped=True)


def _with_cycles(dates: Dates, fewest: int) -> Dates:
    """A cycle that the training rows have not been round says nothing of the rows to come."""
    periods = [period for period in dates.periods if dates.high - dates.low >= fewest * period]
    return dates.model_copy(update={"periods": periods})


def for_novelty(schema: Schema, inputs: Inputs) -> Pipeline:
    """The plain encoders, but a wild cell does not set its column's scale, and a later date is not novel."""
    pipeline = Pipeline.fit(schema, inputs, "auto")
    for place, encoder in enumerate(pipeline.encoders):
        if isinstance(encoder, Dates):
            pipeline.encoders[place] = _with_cycles(encoder, _CYCLES_FOR_NOVELTY).model_copy(
                update={"trend": False}
            )
        elif isinstance(encoder, Numbers):
            values = np.column_stack([inputs.floats(name) for name in encoder.names])
            values = np.where(np.isnan(values), encoder.fill, values)
            encoder.scaling = Scaling.fit(values.clip(*usual_range(values)), "standard")
    return pipeline


def typical_square(shuffled: Matrix) -> float:
    """The median squared distance between rows that differ."""
    apart = shuffled[1:] - shuffled[:-1]
    squares = np.ravel((apart**2 if isinstance(apart, np.ndarray) else apart.power(2)).sum(axis=1))
    return float(np.median(squares[squares > 0])) if squares.any() else 1.0
