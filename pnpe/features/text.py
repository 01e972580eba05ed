"""The encoder of free text."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from pnpe.features.arrays import Floats, Matrix
from pnpe.features.inputs import Inputs, Remark
from pnpe.tables.cells.scripts import split_runs
from pnpe.tables.cells.words import fold

MAX_VOCABULARY = 50_000

_FIRST_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def _terms(text: str) -> list[str]:
    """Where no space marks the words, each letter and each pair of neighbours stands in for them."""
    return [term for run in split_runs(fold(text)) for term in (*run, *map("".join, pairwise(run)))]


class Text(BaseModel):
    """TF-IDF of the words, with counts damped by a logarithm and rows of unit length."""

    kind: Literal["text"] = "text"
    name: str
    vocabulary: list[str]
    idf: Floats
    tokeniser: Literal[1, 2] = 1  # a stored model keeps the one that made its vocabulary

    @classmethod
    def fit(cls, inputs: Inputs, name: str) -> Self:
        documents: Counter[str] = Counter()
        for text, count in inputs.words(name).counts().items():
            documents.update(dict.fromkeys(_terms(text), count))
        # A word of one row says nothing about any other, unless there is nothing else.
        words = [word for word in documents if documents[word] > 1] or list(documents) or [""]
        vocabulary = sorted(words, key=lambda word: (-documents[word], word))[:MAX_VOCABULARY]
        counts = np.array([documents[word] for word in vocabulary])
        idf = 1 + np.log((1 + inputs.rows) / (1 + counts))
        return cls(name=name, vocabulary=vocabulary, idf=idf, tokeniser=2)

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def tokens(self, text: str) -> list[str]:
        return _terms(text) if self.tokeniser == 2 else _FIRST_TOKEN.findall(fold(text))

    @cached_property
    def _counter(self) -> CountVectorizer:
        return CountVectorizer(analyzer=self.tokens, vocabulary=self.vocabulary, dtype=np.float64).fit([])

    def encode(self, inputs: Inputs) -> Matrix:
        matrix = sparse.csr_matrix(self._counter.transform(inputs.words(self.name).map(str, "", object)))
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return normalize(matrix, copy=False)

    def remarks(self, inputs: Inputs) -> Iterator[Remark]:
        known = self._counter.vocabulary_.keys()
        unknown = inputs.words(self.name).map(lambda text: known.isdisjoint(self.tokens(text)), False, bool)
        if unknown.any():
            yield Remark(self.name, np.flatnonzero(unknown), "none of its words is known from training")
