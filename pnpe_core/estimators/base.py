"""What the estimators share: the steps of a fit, fitted attributes and scores."""

import copy
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state

from pnpe_core import resources
from pnpe_core.arrays import Floats, Matrix
from pnpe_core.certificate import Certificate
from pnpe_core.estimators import checks
from pnpe_core.estimators.parameters import Parameters
from pnpe_core.kernels.engine import KernelEngine
from pnpe_core.kernels.functions import Kernel
from pnpe_core.kernels.gram import PRECOMPUTED, Engine, GramEngine
from pnpe_core.pair_scores import PairScorer, pair_sums
from pnpe_core.problems.duplicates import Copies, Merged, find_copies, merge
from pnpe_core.problems.formulation import Formulation, KernelModel
from pnpe_core.progress import Callback, Monitor
from pnpe_core.retraining import Trace, find_rows
from pnpe_core.solvers.active_set.level import violation_bound
from pnpe_core.solvers.active_set.run import ScratchMemory
from pnpe_core.solvers.solution import Start
from pnpe_core.threads import serial_blas
from pnpe_core.training import Resources, train

_BYTES_PER_ROW = 256  # the solver's vectors
_ADVICE = {
    "max_seconds": "It ran out of time. Raise max_seconds or tol.",
    "callback": "The callback stopped it.",
    None: "It stopped making progress. Scale the features, lower C, gamma or degree, or raise tol.",
}


class TrainingSet(NamedTuple):
    """Checked training rows."""

    X: Matrix
    targets: np.ndarray  # positions in `classes_`, numbers, or zeros
    frequencies: Floats  # the sample weights
    weights: Floats  # those times the class weights


class MachineOutputs(NamedTuple):
    predictions: np.ndarray
    scores: Floats
    probabilities: Floats | None


class KernelMachine(Parameters, ABC):
    """The fitted attributes are scikit-learn's, and these.

    Attributes
    ----------
    certificate_ : The objectives and the gap of the fitted model.
    gamma_ : The number that `gamma` stood for.
    """

    _trace: Trace | None

    @abstractmethod
    def _examples(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet: ...

    @abstractmethod
    def _task(self, examples: TrainingSet, merged: Merged, engine: Engine) -> Formulation: ...

    @abstractmethod
    def outputs(self, X: Any) -> MachineOutputs:
        """The predictions, the scores and any probabilities, from one evaluation of the kernel."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        callback: Callback | None = None,
        from_model: "KernelMachine | None" = None,
        support_rows: Any = None,
    ) -> Self:
        """Train. `callback` gets a `Progress` several times a second, and stops the fit by returning True.

        `from_model` is a fitted estimator whose support vectors to start from. They are found in X by their
        values, unless `support_rows` gives the row of each, with -1 for none.
        """
        began = time.monotonic()
        checks.check_parameters(self)
        earlier = None if from_model is None else from_model._copy_fitted()
        examples = self._examples(X, y, sample_weight)
        monitor = Monitor(callback, self.max_seconds, began)
        with serial_blas():
            engine, copies = self._prepare(examples)
            budget = resources.memory_bytes(self.memory_mb)
            budget = max(budget - engine.copied_bytes - _BYTES_PER_ROW * len(copies.first), budget / 4)
            means = Resources(
                resources.thread_count(self.n_jobs), ScratchMemory(budget), monitor, self._seed()
            )
            task = self._pose(examples, engine, copies)
            starts = earlier and self._starts(earlier, support_rows, examples.X, engine, copies, task)
            self._train(examples, engine, copies, task, means, starts)
        if not self.certificate_.converged:
            shortfall = _shortfall(self.certificate_, self.tol, was_stopped=monitor.reason is not None)
            message = f"The fit missed tol={self.tol:g}: {shortfall}. {_ADVICE[monitor.reason]}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        elif monitor.reason and self._calibrates:
            message = f"Calibration was cut short, and may be too confident. {_ADVICE[monitor.reason]}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.outputs(X).predictions

    @property
    def coef_(self) -> Matrix:
        """The weight vector of each binary problem, for the linear kernel."""
        self._check_fitted()
        if self._kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel.")
        return pair_sums(self.support_vectors_, self._sign * self._model.coefficients, self._model.counts)

    @property
    def _cost(self) -> float:
        return float(getattr(self, "C", 1.0))

    @property
    def _calibrates(self) -> bool:
        return False

    @property
    def _sign(self) -> float:
        """With two classes, scikit-learn's scores are positive for the second, and LIBSVM's for the first."""
        return -1.0 if len(self._model.counts) == 2 else 1.0

    def _fit_along_c(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        costs: Sequence[float],
        means: Resources,
        earlier: "KernelMachine | None",
        support_rows: Any,
    ) -> Iterator[Self]:
        """A model for each C, each started from the one before, until the monitor says to stop."""
        examples = self._examples(X, y, sample_weight)
        engine, copies = self._prepare(examples)
        for cost in costs:
            model = copy.copy(self).set_params(C=cost)
            task = model._pose(examples, engine, copies)
            starts = earlier and model._starts(earlier, support_rows, examples.X, engine, copies, task)
            model._train(examples, engine, copies, task, means, starts)
            if means.monitor.reason:
                return
            yield model
            earlier, support_rows = model, model.support_

    def _seed(self) -> int:
        return 0 if self.random_state is None else int(check_random_state(self.random_state).randint(2**31))

    def _prepare(self, examples: TrainingSet) -> tuple[Engine, Copies]:
        """What fits that differ only in C can share."""
        checks.check_magnitudes(engine := self._engine(examples.X))
        return engine, find_copies(engine.rows, examples.targets.view(np.int64), examples.weights)

    def _engine(self, X: Matrix) -> Engine:
        if callable(self.kernel):
            return GramEngine(checks.kernel_values(self.kernel(X, X), (X.shape[0], X.shape[0])))
        if self.kernel == "precomputed":
            return GramEngine(checks.kernel_values(X, (X.shape[0], X.shape[0])))
        gamma = checks.resolve_gamma(self.gamma, self.kernel, X)
        kernel = Kernel(self.kernel, gamma, int(self.degree), float(self.coef0))
        return KernelEngine(kernel, X, spare_bytes=resources.memory_bytes(self.memory_mb) / 4)

    def _pose(self, examples: TrainingSet, engine: Engine, copies: Copies) -> Formulation:
        checks.check_bounds(bounds := self._cost * examples.weights)
        return self._task(examples, merge(copies.first, bounds), engine)

    def _train(
        self,
        examples: TrainingSet,
        engine: Engine,
        copies: Copies,
        task: Formulation,
        means: Resources,
        starts: Sequence[Start] | None,
    ) -> None:
        means.monitor.problems = len(task.sizes)
        frequencies = np.bincount(copies.first, examples.frequencies) if self._calibrates else None
        model, onward = train(task, engine, means, float(self.tol), self.pre_extraction, starts, frequencies)
        vectors = np.empty((0, 0)) if self.kernel == "precomputed" else examples.X[model.support]
        self._take(engine.kernel, vectors, model)
        self.shape_fit_ = examples.X.shape
        self._trace = Trace(copies.hashes, onward) if engine.kernel != PRECOMPUTED else None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | ({"_trace": None} if hasattr(self, "_trace") else {})

    def _copy_fitted(self) -> "KernelMachine":
        """A model may start from itself, and a fit overwrites its attributes."""
        self._check_fitted()
        twin = type(self).__new__(type(self))
        twin.__dict__ = dict(vars(self))  # copy.copy would drop the trace, as a pickle does
        return twin

    def _starts(
        self,
        earlier: "KernelMachine",
        support_rows: Any,
        X: Matrix,
        engine: Engine,
        copies: Copies,
        task: Formulation,
    ) -> list[Start] | None:
        """None if the earlier model is of no use here."""
        same_classes = np.array_equal(getattr(earlier, "classes_", ()), getattr(self, "classes_", ()))
        if type(earlier) is not type(self) or not same_classes or earlier._kernel.name != engine.kernel.name:
            return None
        stretch, trace = self._cost / earlier._fitted_cost, earlier._trace
        if trace and earlier._kernel == engine.kernel and (starts := trace.continued(copies.hashes, stretch)):
            return starts
        rows = find_rows(earlier.support_vectors_, earlier._model.support, X, support_rows)
        leaders = np.append(copies.first, -1)[rows]
        return [start.moved(leaders) for start in task.starts(earlier._model, stretch)]

    def _take(self, kernel: Kernel, vectors: Matrix, model: KernelModel) -> None:
        """Become this model, whether it was just trained or read from a file."""
        self._kernel, self._model, self._fitted_cost, self.gamma_ = kernel, model, self._cost, kernel.gamma
        self.support_, self.n_support_ = model.support.astype(np.int32), model.counts.astype(np.int32)
        coefficients = self._sign * model.coefficients
        self.support_vectors_, self.intercept_ = vectors, self._sign * model.intercepts
        self.dual_coef_ = type(vectors)(coefficients) if sparse.issparse(vectors) else coefficients
        self._trace = None
        self.certificate_ = certificate = model.certificate
        self.fit_status_ = int(not certificate.converged)
        steps = [part.newton_steps + part.pair_steps for part in certificate.problems or [certificate]]
        self.n_iter_ = np.array(steps) if len(model.counts) > 1 else steps[0]
        self._predictor = PairScorer(kernel, vectors, model.coefficients, model.counts, model.intercepts)

    def _check_fitted(self) -> None:
        if not hasattr(self, "_model"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _pair_scores(self, X: Any) -> Floats:
        """A column for each binary problem, with LIBSVM's sign."""
        self._check_fitted()
        X, model = checks.rows_to_score(self, X), self._model
        if self._kernel != PRECOMPUTED:
            scores = self._predictor.scores(X, resources.thread_count(self.n_jobs))
        else:
            values = self.kernel(X, self.support_vectors_) if callable(self.kernel) else X[:, model.support]
            values = checks.kernel_values(values, (X.shape[0], len(model.support)))
            scores = pair_sums(values.T, model.coefficients, model.counts).T + model.intercepts
        if not np.isfinite(scores).all():
            row = np.isfinite(scores).all(axis=1).argmin()
            raise ValueError(
                f"Row {row + 1} overflows the kernel. Scale it as the training rows were scaled."
            )
        return scores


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
