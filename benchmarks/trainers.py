"""The trainers that are compared, each set up to do its best: the same memory, and every core."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.cases import Data
from benchmarks.svmlight import SVMlight

CACHE_MB = 2048  # pnpe's default budget


def prepare(
    trainer: str, data: Data, warms: bool = True, kind: str = "SVC"
) -> tuple[Callable[..., Any], Data]:
    """What makes the trainer's estimators, and the data as it wants them. Each imports only its own code."""
    match trainer:
        case "pnpe" | "pnpe without Newton":
            import pnpe_core

            if warms:
                pnpe_core.warm_up()
            if trainer != "pnpe":
                _turn_newton_off()
            return getattr(pnpe_core, kind), data
        case "one thread":
            return partial(prepare("pnpe", data, warms, kind)[0], n_jobs=1), data
        case "LIBSVM":
            from sklearn import svm

            return lambda **settings: getattr(svm, kind)(cache_size=CACHE_MB, **settings), data
        case "intelex":
            from sklearnex import svm as intel

            single = data._replace(X=data.X.astype(np.float32), X_test=data.X_test.astype(np.float32))
            return lambda **settings: getattr(intel, kind)(cache_size=CACHE_MB, **settings), single
        case "LIBLINEAR":
            from sklearn.svm import LinearSVC

            return lambda C, **_: LinearSVC(C=C, loss="hinge", max_iter=10**6, random_state=0), data
        case "SVMlight":
            return lambda **settings: SVMlight(cache_mb=CACHE_MB, **settings), data
    raise ValueError(f"No trainer is called {trainer}.")


def _turn_newton_off() -> None:
    """Let the SMO steps finish. The product has no such mode."""
    from unittest import mock

    mock.patch("pnpe_core.solvers.small.MOST_VALUES", 0).start()
    mock.patch("pnpe_core.solvers.active_set.switching.newton_pays", return_value=False).start()
    mock.patch("pnpe_core.solvers.active_set.newton.finish", lambda _, standing: standing).start()
