"""The tables on regression, novelty detection, probabilities, search and retraining."""

import warnings
from dataclasses import replace
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn import svm
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from benchmarks.cases import CORE, Case
from benchmarks.checker import Fitted, judge_novelty, judge_regression
from benchmarks.measuring import Bench, best_time
from benchmarks.tables import figure, header, percent, row
from benchmarks.trainers import CACHE_MB
from pnpe_core import SVC, SVCCV, SVR, OneClassSVM, dump_model, load_model, warm_up

GRID = {"C": [0.1, 1, 10, 100, 1000], "gamma": [0.01, 0.03, 0.1, 0.3, 1]}
_ADDED_SHARE = 0.05


def standardised(name: str) -> Case:
    return Case(name, name, None, "standard", 1, 0)


def tasks(bench: Bench) -> None:
    warm_up()
    columns = ("pnpe, s", "LIBSVM, s", "LIBSVM / pnpe", "pnpe's gap", "pnpe's dual / LIBSVM's")
    header("Regression and novelty detection", "case", *columns)
    ratios = []
    for name in ("cadata", "cpusmall", "abalone", "shuttle"):
        X, y, _, _ = standardised(name).load(bench.folder)
        y, gamma = (y - y.mean()) / y.std(), 1 / X.shape[1]
        if name == "shuttle":
            models = OneClassSVM(nu=0.05), svm.OneClassSVM(nu=0.05, cache_size=CACHE_MB)
            check = partial(judge_novelty, X=X, nu=0.05, kernel="rbf", gamma=gamma)
        else:
            models = SVR(C=10), svm.SVR(C=10, cache_size=CACHE_MB)
            check = partial(judge_regression, X=X, y=y, C=10, epsilon=0.1, kernel="rbf", gamma=gamma)
        ours, theirs = (best_time(partial(model.set_params(gamma=gamma).fit, X, y))[0] for model in models)
        our_verdict, their_verdict = (check(Fitted.of(model)) for model in models)
        ratios.append(theirs / ours)
        row(name, ours, theirs, ratios[-1], our_verdict.gap, f"{our_verdict.dual / their_verdict.dual:.5f}")
    row("geometric mean", "", "", f"**{figure(geometric_mean(ratios))}**", "", "")


def probabilities(bench: Bench) -> None:
    warm_up()
    header("Probabilities", "case", "pnpe's log loss", "LIBSVM's", "pnpe, s", "LIBSVM / pnpe")
    for name in ("magic04", "satimage"):
        X, y, X_test, y_test = standardised(name).load(bench.folder)
        models = (
            SVC(C=10, probability=True),
            svm.SVC(C=10, probability=True, cache_size=CACHE_MB, random_state=0),
        )
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            ours, theirs = (best_time(partial(model.fit, X, y))[0] for model in models)
            losses = [f"{log_loss(y_test, model.predict_proba(X_test)):.4f}" for model in models]
        row(name, *losses, ours, theirs / ours)


def search(bench: Bench) -> None:
    warm_up()
    X, y, X_test, y_test = standardised("magic04").load(bench.folder)
    folds, cores = StratifiedKFold(5, shuffle=True, random_state=0), cpu_count()
    over = partial(GridSearchCV, param_grid=GRID, cv=folds, n_jobs=cores)
    GridSearchCV(SVC(n_jobs=1), GRID, cv=2, n_jobs=cores).fit(X[::8], y[::8])  # starts the processes
    searches = {
        "`SVCCV`": SVCCV(C=GRID["C"], gamma=GRID["gamma"], folds=folds),
        "`GridSearchCV` over pnpe's `SVC`": over(SVC(n_jobs=1)),
        "`GridSearchCV` over LIBSVM": over(svm.SVC(cache_size=CACHE_MB)),
    }
    header(
        "A grid of 25 with 5 folds on magic04",
        "search",
        "seconds",
        "over `SVCCV`'s",
        "choice",
        "test accuracy, %",
    )
    times: list[float] = []
    for name, searcher in searches.items():
        times.append(best_time(partial(searcher.fit, X, y))[0])
        row(name, times[-1], times[-1] / times[0], _choice(searcher), percent(searcher.score(X_test, y_test)))


def automatic(bench: Bench) -> None:
    warm_up()
    header("An automatic search", "case", "candidates", "seconds", "choice", "test accuracy, %")
    for name in ("svmguide1", "vehicle", "letter"):
        X, y, X_test, y_test = standardised(name).load(bench.folder)
        seconds, model = best_time(partial(SVCCV().fit, X, y))
        row(
            name,
            len(model.selection_.candidates),
            seconds,
            _choice(model),
            percent(model.score(X_test, y_test)),
        )


def retraining(bench: Bench) -> None:
    warm_up()
    header("Retraining with 5% more rows", "case", "cold, s", "cold / from memory", "cold / from a file")
    ratios = []
    for case in CORE:
        X, y, _, _ = replace(case, rows=2**31).load(bench.folder)  # all the rows, shuffled
        kept, make = int(len(y) / (1 + _ADDED_SHARE)), partial(SVC, C=case.C, gamma=case.gamma)
        earlier = make().fit(X[:kept], y[:kept])
        starts = None, earlier, load_model(dump_model(earlier))
        turns = [
            [best_time(partial(make().fit, X, y, from_model=start))[0] for start in starts] for _ in range(2)
        ]
        cold, *warm = np.min(turns, axis=0).tolist()
        ratios.append([cold / seconds for seconds in warm])
        row(case.name, cold, *ratios[-1])
    row(
        "geometric mean",
        "",
        *(f"**{figure(geometric_mean(column))}**" for column in zip(*ratios, strict=True)),
    )


def _choice(searcher: Any) -> str:
    return "C={C:g}, gamma={gamma:g}".format(**searcher.best_params_)
