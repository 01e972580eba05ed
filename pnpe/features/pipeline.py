"""The encoders of a model, side by side."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field
from scipy import sparse

from pnpe.features.arrays import Matrix, dense
from pnpe.features.encoders import Categories, Dates, Numbers
from pnpe.features.inputs import Inputs, Remark
from pnpe.features.metric import Metric, Parts
from pnpe.features.scaling import Scale, Scaling
from pnpe.features.schema import Schema
from pnpe.features.text import Text
from pnpe.features.vectors import Vectors

# Up to this many columns, dense kernels are the quicker ones however many zeros there are.
_WIDEST_DENSE = 500

Encoder = Annotated[Numbers | Dates | Categories | Text | Vectors, Field(discriminator="kind")]


class Pipeline(BaseModel):
    encoders: list[Encoder]
    sparse_scaling: Scaling | None = None
    metric: Metric | None = None  # the auto recipe's, which takes the encoders' outputs as `Parts`
    sparse_numbers: int = (
        0  # how many sparse columns the metric takes as numbers; with none, they are a block
    )

    @classmethod
    def fit(cls, schema: Schema, inputs: Inputs, scale: Scale) -> Self:
        numeric = [field.name for field in schema.fields if field.type == "numeric"]
        kinds: dict[str, type[Dates | Categories | Text]] = {
            "datetime": Dates,
            "categorical": Categories,
            "text": Text,
        }
        encoders: list[Encoder] = [Numbers.fit(inputs, numeric, scale)] if numeric else []
        encoders += [
            kinds[field.type].fit(inputs, field.name) for field in schema.fields if field.type in kinds
        ]
        encoders += [Vectors.fit(inputs, name, scale) for name in schema.widths]
        return cls(
            encoders=encoders,
            sparse_scaling=None if inputs.sparse is None else Scaling.fit(inputs.sparse, scale),
        )

    @cached_property
    def is_sparse(self) -> bool:
        widths = [each.width for each in self.encoders if isinstance(each, Categories | Text)]
        if self.sparse_scaling is not None and not self.sparse_scaling.offset.any():
            widths.append(len(self.sparse_scaling.offset))
        return sum(widths) > _WIDEST_DENSE

    @cached_property
    def categories(self) -> list[Categories]:
        return [each for each in self.encoders if isinstance(each, Categories)]

    @cached_property
    def _wide(self) -> list[Vectors | Text]:
        return [each for kind in (Vectors, Text) for each in self.encoders if isinstance(each, kind)]

    def owners(self, *kinds: type) -> list[str]:
        """The column that each feature of such encoders comes from."""
        encoders: list[Encoder] = [each for each in self.encoders if isinstance(each, kinds)]
        return [
            name
            for each in encoders
            for name in (each.owners if isinstance(each, Numbers) else [each.name] * each.width)
        ]

    def number_owners(self, schema: Schema) -> list[str]:
        """The column that each of the parts' numbers comes from."""
        owners = self.owners(Numbers, Dates)
        return owners + (schema.sparse.names if schema.sparse and self.sparse_numbers else [])

    def parts(self, inputs: Inputs) -> Parts:
        numbers = [each.encode(inputs) for each in self.encoders if isinstance(each, Numbers | Dates)]
        blocks = [each.encode(inputs) for each in self._wide]
        if inputs.sparse is not None and self.sparse_numbers:
            numbers.append(inputs.sparse.toarray()[:, : self.sparse_numbers])
        elif self.sparse_scaling is not None:
            blocks.append(self.sparse_scaling.apply(inputs.sparse))
        codes = np.array([each.codes(inputs) for each in self.categories], np.intp)
        joined = np.hstack([np.zeros((inputs.rows, 0)), *numbers])
        return Parts(joined, codes.reshape(len(self.categories), inputs.rows).T, blocks)

    def encode(self, inputs: Inputs) -> Matrix:
        if self.metric is not None:
            return self.metric.apply(self.parts(inputs))
        blocks = [
            each.encode(inputs, self.is_sparse) if isinstance(each, Categories) else each.encode(inputs)
            for each in self.encoders
        ]
        if self.sparse_scaling is not None:
            blocks.append(self.sparse_scaling.apply(inputs.sparse))
        if self.is_sparse:
            return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr", dtype=float)
        joined = dense(blocks[0]) if len(blocks) == 1 else np.hstack(list(map(dense, blocks)), dtype=float)
        return np.ascontiguousarray(joined, float)

    def remarks(self, inputs: Inputs) -> list[Remark]:
        return [remark for encoder in self.encoders for remark in encoder.remarks(inputs)]
