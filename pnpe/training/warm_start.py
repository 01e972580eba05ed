"""Finds an earlier model's support vectors among the examples, so that a fit can start from them."""

import numpy as np
import pandas as pd

from pnpe.features.digests import example_keys, row_digests
from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import Manifest, TablePredictor
from pnpe.training.data.examples import Examples


def can_start(manifest: Manifest, earlier: TablePredictor) -> bool:
    return (earlier.manifest.task, earlier.manifest.classes) == (manifest.task, manifest.classes)


def support_rows(model: TablePredictor, examples: Examples) -> np.ndarray | None:
    """The example that each of the model's support vectors is, or -1. None if its file does not tell."""
    if model.support_keys is None:
        return None
    digests, inputs = examples.digests, examples.inputs
    if (names := [field.name for field in model.schema.fields]) != list(inputs.values):
        shared = {name: inputs.values[name] for name in names if name in inputs.values}
        digests = row_digests(Inputs(inputs.rows, shared, inputs.sparse))
    keys, rows = np.unique(example_keys(digests, examples.targets.numbers), return_index=True)
    found = pd.Index(keys).get_indexer(pd.Index(model.support_keys))
    return np.where(found < 0, -1, rows[found])
