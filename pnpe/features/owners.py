"""Which of the user's columns each encoded column comes from."""

import numpy as np

from pnpe.features.encoders import Dates, Numbers
from pnpe.features.pipeline import Pipeline
from pnpe.features.schema import Schema
from pnpe.features.text import Text
from pnpe.features.vectors import Vectors


def owners(pipeline: Pipeline, schema: Schema) -> np.ndarray:
    """Positions in `schema.used`. The spare column of LIBSVM text has the one after the last."""
    place = {name: position for position, name in enumerate(schema.used)}
    scaling, metric = pipeline.sparse_scaling, pipeline.metric
    numbered = len(schema.fields) + np.arange(len(scaling.offset) if scaling else 0)

    def of(*kinds: type) -> np.ndarray:
        return np.array([place[name] for name in pipeline.owners(*kinds)], int)

    if metric is None:
        return np.concatenate([of(object), numbered])
    categories = np.array([place[each.name] for each in pipeline.categories], int)
    numbers = np.concatenate([of(Numbers, Dates), numbered[: pipeline.sparse_numbers]])
    blocks = [of(Text), numbered[: 0 if pipeline.sparse_numbers else None]]
    if scaling and scaling.offset.any():  # it makes them dense, and dense blocks come first
        blocks.reverse()
    head = categories, categories, categories[metric.placed], numbers[metric.warped], numbers
    return np.concatenate([*head, of(Vectors), *blocks])
