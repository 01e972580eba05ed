"""What a fit is given: its rows and its parameters. Both are checked before they get here."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Matrix

PreExtraction = Literal["full", "sample", "none"]


class TrainingSet(NamedTuple):
    X: Matrix
    targets: np.ndarray  # the numbers of the classes (int64), the values to predict (float64), or zeros
    frequencies: Floats  # the sample weights
    weights: Floats  # those times the class weights
    classes: int = 0


@dataclass(frozen=True)
class FitSettings:
    """The names and meanings are the estimators'. Each formulation and solver reads those that it needs."""

    kernel: Any = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    C: float = 1.0
    epsilon: float = 0.1
    nu: float = 0.5
    huber: float | None = None
    tol: float = 1e-3
    pre_extraction: PreExtraction = "full"
    max_vectors: int | None = None
    cell_rows: int | None = None
    memory_mb: float | None = None
    n_jobs: int | None = None
    seed: int = 0
    calibrates: bool = False
    keeps_pairs_left_out: bool = False  # with more than two classes too, for a caller that calibrates
    certifies: bool = True  # a fold's model is only scored, so it is solved roughly and with no float64 check
