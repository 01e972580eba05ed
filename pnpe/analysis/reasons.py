"""The reasons for single predictions: Shapley values of the user's columns, against a stored background."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pnpe.analysis.explainers import explainer_for
from pnpe.features.inputs import Inputs
from pnpe.scoring.answer import Addition
from pnpe.scoring.output import as_text
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe_core.resources import thread_count
from pnpe_core.threads import for_each, serial_blas

_BATCH_ROWS = 8  # they share the background's factors, and their own stay in the cache


@dataclass(frozen=True)
class Reasons(Addition):
    """Each array has a line for each row, with its largest contributions first."""

    names: np.ndarray
    base: np.ndarray
    places: np.ndarray  # in `names`
    contributions: np.ndarray
    rest: np.ndarray
    lists_zeros: bool  # sparse rows have too many

    def by_row(self) -> Iterator[dict[str, Any]]:
        for base, places, values, rest in zip(
            self.base, self.places, self.contributions, self.rest, strict=True
        ):
            shown = slice(None if self.lists_zeros else np.count_nonzero(values))
            contributions = dict(zip(self.names[places[shown]], values[shown].tolist(), strict=True))
            yield {"base": float(base), "contributions": contributions, "rest": float(rest)}

    def columns(self) -> dict[str, np.ndarray]:
        names, columns = np.array(list(map(as_text, self.names)), object), {"reasons_base": self.base}
        for rank, (places, values) in enumerate(zip(self.places.T, self.contributions.T, strict=True), 1):
            columns |= {f"reason_{rank}": names[places], f"contribution_{rank}": values}
        return columns | {"reasons_rest": self.rest}


def explain(model: TablePredictor, inputs: Inputs, outputs: Outputs, top: int) -> Reasons:
    """The `top` largest contributions to each row's score or, of many, to that of its predicted class."""
    explainer, names = explainer_for(model), np.array(model.schema.used, object)
    shape = inputs.rows, min(top, len(names))
    base, rest, places, kept = (
        np.empty(shape[0]),
        np.empty(shape[0]),
        np.empty(shape, np.int32),
        np.empty(shape),
    )

    def explain_batch(start: int) -> None:
        rows = np.arange(start, min(start + _BATCH_ROWS, inputs.rows))
        base[rows], values = explainer.explain(
            model.manifest.pipeline.encode(inputs[rows]), outputs.take(rows)
        )
        places[rows] = np.argsort(-np.abs(values[:, : len(names)]), kind="stable")[:, : shape[1]]
        kept[rows] = np.take_along_axis(values, places[rows], axis=1)
        np.put_along_axis(values, places[rows], 0, axis=1)
        rest[rows] = values.sum(axis=1)

    with serial_blas():
        for_each(explain_batch, range(0, inputs.rows, _BATCH_ROWS), thread_count(model.svm.n_jobs))
    return Reasons(names, base, places, kept, rest, lists_zeros=model.schema.sparse is None)


def seconds_to_explain(model: TablePredictor, top: int) -> float:
    """Roughly, for one row, with the spelling of its answer."""
    explainer = explainer_for(model)
    return (
        explainer.seconds() + 1e-4 + 5e-8 * explainer.background.shape[1] + 1e-5 * min(top, explainer.columns)
    )
