"""The histograms that a model keeps of its training rows, and the counting of other rows in their bins."""

from functools import reduce
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from pnpe.analysis.drift.bins import Levels, Ranges
from pnpe.analysis.drift.quantities import Quantity
from pnpe.features.inputs import Inputs
from pnpe.features.rows import read_gaps
from pnpe.scoring.predictor import ModelPart, Outputs, TablePredictor

ALL_SPARSE = "(all sparse columns)"

_BLOCK_CELLS = 2_000_000
_MOST_HISTOGRAMS, _MOST_BINS = 20_000, 2000  # far above what training makes

Counts = list[Annotated[int, Field(ge=0, le=10**12)]]


class ColumnHistogram(BaseModel):
    column: str
    is_date: bool = False
    quantity: Quantity
    bins: Annotated[Ranges | Levels, Field(discriminator="kind")]
    counts: Counts


class PredictionHistogram(BaseModel):
    """Of the scores or, with over two classes, of the predicted class's position."""

    bins: Ranges
    unseen: Counts  # of rows that the model was not trained on
    trained: Counts


class Reference(ModelPart):
    member: ClassVar[str] = "drift.json"
    purpose: ClassVar[str] = "measure drift"

    histograms: list[ColumnHistogram] = Field(max_length=_MOST_HISTOGRAMS)
    sparse_places: dict[str, int]  # of the sparse columns that have a histogram
    predictions: PredictionHistogram | None  # none if no rows were held out

    def without(self, columns: set[str]) -> "Reference":
        return Reference(
            histograms=[each for each in self.histograms if each.column not in columns],
            sparse_places={name: place for name, place in self.sparse_places.items() if name not in columns},
            predictions=self.predictions,
        )

    def count(self, inputs: Inputs) -> np.ndarray:
        """The bins of one histogram after another."""
        step = _BLOCK_CELLS // len(self.histograms)
        blocks = np.split(np.arange(inputs.rows), range(step, inputs.rows, step))
        return reduce(np.add, (self._count_block(inputs[rows]) for rows in blocks))

    def _count_block(self, inputs: Inputs) -> np.ndarray:
        inputs = with_sparse_columns(inputs, self.sparse_places)
        with np.errstate(all="ignore"):
            return np.concatenate(
                [each.bins.count(each.quantity.of(inputs, each.column)) for each in self.histograms]
            )

    def fits(self, model: TablePredictor) -> bool:
        histograms = [(each.bins, each.counts) for each in self.histograms]
        if (own := self.predictions) is not None:
            histograms += [(own.bins, own.unseen), (own.bins, own.trained)]
        return (
            {each.column for each in self.histograms} <= {*model.schema.used, ALL_SPARSE}
            and len(self.sparse_places) <= len(self.histograms)
            and all(bins.is_sound() and bins.size == len(counts) <= _MOST_BINS for bins, counts in histograms)
            and all(any(counts) for _, counts in histograms)
            and self.count(read_gaps(model.schema)).sum() == len(self.histograms)
        )


def summary_of(outputs: Outputs) -> np.ndarray:
    """One number for each row, which no request's own cut changes."""
    return outputs.scores if outputs.scores.ndim == 1 else outputs.predicted


def with_sparse_columns(inputs: Inputs, places: dict[str, int]) -> Inputs:
    """With those as dense ones too."""
    if not places:
        return inputs
    assert inputs.sparse is not None
    columns = inputs.sparse[:, list(places.values())].toarray(order="F").T
    return Inputs(inputs.rows, inputs.values | dict(zip(places, columns, strict=True)), inputs.sparse)
