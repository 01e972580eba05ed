"""Runs the user's own `svm_learn` on a binary RBF problem."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from sklearn.datasets import dump_svmlight_file


@dataclass
class SVMlight:
    program: str
    cache_mb: int
    C: float
    gamma: float
    kernel: str

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """`seconds_` is the time that the program reports for its solver, so it leaves out all files."""
        assert self.kernel == "rbf"
        with TemporaryDirectory() as name:
            rows, model, alphas = (Path(name, file) for file in ("rows", "model", "alphas"))
            dump_svmlight_file(X, y, str(rows), zero_based=False)
            options = ["-t", 2, "-g", self.gamma, "-c", self.C, "-m", self.cache_mb, "-a", alphas]
            command = [self.program, *map(str, [*options, rows, model])]
            log = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            self.seconds_ = _number(r"Runtime in cpu-seconds: (\S+)", log)
            self.intercept_ = np.array([-_number(r"(\S+) # threshold b", model.read_text())])
            coefficients = np.loadtxt(alphas)
        self.support_ = np.flatnonzero(coefficients)
        self.dual_coef_ = coefficients[None, self.support_]
        return self


def _number(pattern: str, text: str) -> float:
    if not (found := re.search(pattern, text)):
        raise ValueError(f"svm_learn wrote nothing like {pattern!r}.")
    return float(found[1])
