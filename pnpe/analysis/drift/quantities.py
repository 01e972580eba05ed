"""What is counted of a column. A quantity has one value for each row, so its counts are independent."""

import re
from collections import Counter
from functools import cached_property
from typing import Annotated, Literal
from zlib import crc32

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy.sparse import csr_matrix
from sklearn.utils.extmath import randomized_svd

from pnpe.features.arrays import Floats
from pnpe.features.inputs import Inputs, Values
from pnpe.tables.table import Coded

_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces
_READ_CHARACTERS = 500
_COMMON_WORDS = 300
_MOST_POSITIONS, _COMPONENTS = 16, 8


class Value(BaseModel):
    """A number, a date or a category itself."""

    kind: Literal["value"] = "value"

    @property
    def noun(self) -> str:
        return ""

    def of(self, inputs: Inputs, column: str) -> Values:
        return inputs.values[column]


class Length(BaseModel):
    kind: Literal["length"] = "length"

    @property
    def noun(self) -> str:
        return "length in characters"

    def of(self, inputs: Inputs, column: str) -> Values:
        return inputs.words(column).map(len, np.nan, float)


class CommonShare(BaseModel):
    """It falls when texts change their subject or language."""

    kind: Literal["common_share"] = "common_share"
    words: list[str]

    @property
    def noun(self) -> str:
        return "share of common words"

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.words)

    def _share(self, text: str) -> float:
        words = _words(text)
        return sum(map(self._known.__contains__, words)) / max(len(words), 1)

    def of(self, inputs: Inputs, column: str) -> Values:
        return inputs.words(column).map(self._share, np.nan, float)


class SampledWord(BaseModel):
    """The word with the least hash. Texts that have more words in common more often share it."""

    kind: Literal["sampled_word"] = "sampled_word"

    @property
    def noun(self) -> str:
        return "sampled word"

    def of(self, inputs: Inputs, column: str) -> Values:
        def sampled(text: str) -> str:
            return min(map(str.encode, _words(text)), key=crc32, default=b"").decode()

        codes, levels = pd.factorize(inputs.words(column).map(sampled, None, object))
        return Coded(levels.tolist(), codes)


class Position(BaseModel):
    kind: Literal["position"] = "position"
    place: int

    @property
    def noun(self) -> str:
        return f"position {self.place + 1}"

    def of(self, inputs: Inputs, column: str) -> Values:
        return inputs.floats(column)[:, self.place]


class Component(BaseModel):
    kind: Literal["component"] = "component"
    rank: int
    direction: Floats

    @property
    def noun(self) -> str:
        return f"principal component {self.rank}"

    def of(self, inputs: Inputs, column: str) -> Values:
        return inputs.floats(column) @ self.direction


class Radius(BaseModel):
    """It grows with a shift in any direction that the components leave out."""

    kind: Literal["radius"] = "radius"
    centre: Floats

    @property
    def noun(self) -> str:
        return "distance from the mean"

    def of(self, inputs: Inputs, column: str) -> Values:
        return np.linalg.norm(inputs.floats(column) - self.centre, axis=1)


class SparseTotal(BaseModel):
    """Over all of a row's sparse columns."""

    kind: Literal["sparse_total"] = "sparse_total"
    of_sizes: bool

    @property
    def noun(self) -> str:
        return "sum of absolute values" if self.of_sizes else "number of values that are not 0"

    def of(self, inputs: Inputs, column: str) -> Values:
        matrix = inputs.sparse
        assert isinstance(matrix, csr_matrix)
        return (abs(matrix) if self.of_sizes else matrix != 0) @ np.ones(matrix.shape[1])


Quantity = Annotated[
    Value | Length | CommonShare | SampledWord | Position | Component | Radius | SparseTotal,
    Field(discriminator="kind"),
]


def of_text(texts: Coded) -> list[Quantity]:
    counts = Counter(word for text in texts.counts() for word in dict.fromkeys(_words(text)))
    common = [word for word, count in counts.most_common(_COMMON_WORDS) if count > 1]
    return [Length(), CommonShare(words=common), SampledWord()]


def of_vectors(vectors: np.ndarray) -> list[Quantity]:
    whole = vectors[~np.isnan(vectors).any(axis=1)]
    if vectors.shape[1] <= _MOST_POSITIONS or len(whole) <= _COMPONENTS:
        return [Position(place=place) for place in range(min(vectors.shape[1], _MOST_POSITIONS))]
    centre = whole.mean(axis=0)
    spread = whole - centre
    directions = randomized_svd(spread / (np.abs(spread).max() or 1), _COMPONENTS, n_iter=2, random_state=0)[
        2
    ]
    components = (Component(rank=rank, direction=each) for rank, each in enumerate(directions, 1))
    return [Radius(centre=centre), *components]


def _words(text: str) -> list[str]:
    return _WORD.findall(text[:_READ_CHARACTERS].casefold())
