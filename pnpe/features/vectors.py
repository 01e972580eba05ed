"""The encoder of a column of vectors, such as embeddings."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from pnpe.features.arrays import Floats, Matrix
from pnpe.features.inputs import Inputs, Remark
from pnpe.features.scaling import Scale, Scaling

# A position that varies so much more than the median one is on another scale, like an income beside an age.
_UNLIKE_SPREAD = 10


class Vectors(BaseModel):
    """A feature for each position. A gap gets that position's mean."""

    kind: Literal["vectors"] = "vectors"
    name: str
    fill: Floats
    has_gaps: bool
    scaling: Scaling

    @classmethod
    def fit(cls, inputs: Inputs, name: str, scale: Scale) -> Self:
        """`auto` divides all positions by one number, which keeps the geometry of an embedding."""
        values = inputs.floats(name)
        known = ~np.isnan(values)
        fill = values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        values = values if known.all() else np.where(known, values, fill)
        spreads = values.std(axis=0)
        if scale == "auto" and 0 < spreads.max() <= _UNLIKE_SPREAD * np.quantile(
            spreads, 0.5, method="lower"
        ):
            scaling = Scaling(offset=fill, divisor=np.full(len(fill), np.sqrt(np.mean(spreads**2))))
        else:
            scaling = Scaling.fit(values, scale)
        return cls(name=name, fill=fill, has_gaps=not known.all(), scaling=scaling)

    @property
    def width(self) -> int:
        return len(self.fill)

    def encode(self, inputs: Inputs) -> Matrix:
        values = inputs.floats(self.name)
        missing = np.isnan(values)
        return self.scaling.apply(np.where(missing, self.fill, values) if missing.any() else values)

    def remarks(self, inputs: Inputs) -> Iterator[Remark]:
        if not self.has_gaps and len(rows := np.flatnonzero(np.isnan(inputs.floats(self.name)).any(axis=1))):
            yield Remark(self.name, rows, "no value, so it was imputed")
