"""The support vector classifier."""

import time
import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from pnpe_core import resources
from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.duplicates import merge
from pnpe_core.estimators import checks
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.kernels.functions import Kernel
from pnpe_core.multiclass import Model, class_scores, fit_pairs
from pnpe_core.predictor import Predictor
from pnpe_core.progress import Callback, Monitor
from pnpe_core.solver.certificate import Certificate
from pnpe_core.solver.level import violation_bound
from pnpe_core.solver.run import PreExtraction, Run, Workspace
from pnpe_core.threads import serial_blas

_BYTES_PER_ROW = 256  # the solver's vectors
_ADVICE = {
    "max_seconds": "It ran out of time. Raise max_seconds or tol.",
    "callback": "The callback stopped it.",
    None: "It stopped making progress. Scale the features, lower C, gamma or degree, or raise tol.",
}


def _shortfall(certificate: Certificate, tol: float, was_stopped: bool) -> str:
    """The test of convergence that failed."""
    gap = f"its gap is {certificate.gap:.3g}"
    if not certificate.gap <= tol:
        return gap
    if not certificate.violation <= (bound := violation_bound(tol)):
        return f"{gap}, but its largest violation is {certificate.violation:.3g}, over the bound of {bound:g}"
    if was_stopped:
        return f"{gap}, but it ended before its last step"
    return f"{gap}, but the rounding of its kernel values is too large to prove that"


class SVC(ClassifierMixin, BaseEstimator):
    """A kernel SVM classifier, trained by PN-pe to a certified duality gap.

    Parameters and fitted attributes are those of `sklearn.svm.SVC`, with these differences.

    Parameters
    ----------
    tol : The relative duality gap at which to stop.
    pre_extraction : "full" (samples and pair sweeps, then Newton), "sample" (no pair steps) or "none".
    huber : A fixed width over which to smooth the hinge. None solves the true problem.
    memory_mb : The working memory of a fit. None is 2048, or a quarter of the container's memory if less.
    max_seconds : A time budget. The model that is returned then says how far it got.
    n_jobs : Threads. None is all that the process has.
    random_state : Seeds the samples. None is a fixed seed.
    shrinking, cache_size, verbose, max_iter, break_ties : Accepted and ignored.

    Attributes
    ----------
    certificate_ : The objectives and the gap of the fitted model.
    gamma_ : The number that `gamma` stood for.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        pre_extraction: PreExtraction = "full",
        huber: float | None = None,
        memory_mb: float | None = None,
        max_seconds: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.pre_extraction = pre_extraction
        self.huber = huber
        self.memory_mb = memory_mb
        self.max_seconds = max_seconds
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, callback: Callback | None = None) -> Self:
        """Train. `callback` gets a `Progress` after every band, and stops the fit by returning True."""
        began = time.monotonic()
        checks.check_parameters(self)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        X = checks.canonical(X)
        if y.dtype.kind not in "iub":
            check_classification_targets(y)
        classes = np.unique(y)
        labels = np.searchsorted(classes, y)
        weights = checks.row_weights(sample_weight, len(y))
        class_weight = self._class_weights(classes, np.bincount(labels, weights))
        bounds = self.C * weights * class_weight[labels]
        checks.check_bounds(bounds)
        if (weighted := np.count_nonzero(np.bincount(labels, bounds))) < 2:
            raise ValueError(
                f"Training needs rows of at least two classes, with weight, but got {weighted} class."
            )
        monitor = Monitor(len(classes) * (len(classes) - 1) // 2, callback, self.max_seconds, began)
        with serial_blas():
            gamma = checks.resolve_gamma(self.gamma, self.kernel, X)
            kernel = Kernel(self.kernel, gamma, int(self.degree), float(self.coef0))
            model = self._solve(kernel, X, labels, len(classes), bounds, monitor)
        if len(classes) == 2:  # a positive score means classes_[1]
            model = model._replace(coefficients=-model.coefficients, intercepts=-model.intercepts)
        self.shape_fit_ = X.shape
        self._take(kernel, classes, class_weight, X[model.support], model)
        if not model.certificate.converged:
            shortfall = _shortfall(model.certificate, self.tol, was_stopped=monitor.reason is not None)
            message = f"The fit missed tol={self.tol:g}: {shortfall}. {_ADVICE[monitor.reason]}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> Floats:
        """One score a row for two classes; otherwise one for each class ("ovr") or each pair ("ovo")."""
        return self._scores(X, by_pair=self.decision_function_shape == "ovo")

    def predict(self, X: Any) -> np.ndarray:
        return self.labels_from_scores(self._scores(X, by_pair=False))

    def labels_from_scores(self, scores: Floats) -> np.ndarray:
        """The labels for scores of the "ovr" shape."""
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]

    def _scores(self, X: Any, by_pair: bool) -> Floats:
        if not hasattr(self, "_predictor"):
            raise NotFittedError("This SVC is not fitted yet. Call fit first.")
        scores = self._predictor.scores(checks.rows_to_score(self, X), resources.thread_count(self.n_jobs))
        if not np.isfinite(scores).all():
            row = np.isfinite(scores).all(axis=1).argmin()
            raise ValueError(
                f"Row {row + 1} overflows the kernel. Scale it as the training rows were scaled."
            )
        if len(self.classes_) == 2:
            return scores[:, 0]
        return scores if by_pair else class_scores(scores, len(self.classes_))

    def _class_weights(self, classes: np.ndarray, totals: Floats) -> Floats:
        if self.class_weight is None:
            return np.ones(len(classes))
        if isinstance(self.class_weight, str):
            even = totals.sum() / np.count_nonzero(totals)
            return np.divide(even, totals, out=np.zeros(len(totals)), where=totals > 0)
        known = classes.tolist()
        unknown = [label for label in self.class_weight if label not in known]
        # A fold may lack a class, so spare keys are only suspect when some class has none.
        if unknown and len(self.class_weight) - len(unknown) < len(known):
            raise ValueError(f"class_weight names {unknown}, but the classes are {known}.")
        return np.array([self.class_weight.get(label, 1.0) for label in known], np.float64)

    def _solve(
        self, kernel: Kernel, X: Matrix, labels: Indices, classes: int, bounds: Floats, monitor: Monitor
    ) -> Model:
        budget = resources.memory_bytes(self.memory_mb)
        engine = KernelEngine(kernel, X, spare_bytes=budget / 4)
        checks.check_magnitudes(engine)
        budget = max(budget - engine.copied_bytes - _BYTES_PER_ROW * len(labels), budget / 4)
        seed = 0 if self.random_state is None else int(check_random_state(self.random_state).randint(2**31))

        def new_run(workspace: Workspace, meter: Meter, number: int) -> Run:
            return Run(engine, workspace, monitor, meter, float(self.tol), self.pre_extraction, seed, number)

        merged, threads = merge(engine.rows, labels, bounds), resources.thread_count(self.n_jobs)
        return fit_pairs(
            labels, classes, merged, float(self.huber or 0), new_run, threads, budget, engine.row_work
        )

    def _take(
        self, kernel: Kernel, classes: np.ndarray, class_weight: Floats, vectors: Matrix, model: Model
    ) -> None:
        """Become this model, whether it was just trained or read from a file."""
        self.classes_, self.class_weight_, self.gamma_ = classes, class_weight, kernel.gamma
        self.support_, self.n_support_ = model.support.astype(np.int32), model.counts.astype(np.int32)
        self.support_vectors_, self.intercept_ = vectors, model.intercepts
        self.dual_coef_ = (
            type(vectors)(model.coefficients) if sparse.issparse(vectors) else model.coefficients
        )
        self.certificate_ = certificate = model.certificate
        self.fit_status_ = int(not certificate.converged)
        self.n_iter_ = np.array(
            [part.newton_steps + part.pair_steps for part in certificate.problems or [certificate]]
        )
        self._kernel = kernel
        self._predictor = Predictor(kernel, vectors, model.coefficients, model.counts, model.intercepts)
