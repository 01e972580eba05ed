"""What the estimators share: their parameters become a fit, and its model their attributes."""

import copy
import time
from abc import ABC, abstractmethod
from dataclasses import fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state

from pnpe_core.arrays import Floats, Matrix
from pnpe_core.cells.fitting import make_fitter
from pnpe_core.certificate import Certificate, records, violation_bound
from pnpe_core.estimators import checks
from pnpe_core.estimators.parameters import Parameters
from pnpe_core.feedback import checking_input, warn
from pnpe_core.fitting import Fit, check_bounds
from pnpe_core.kernels.functions import Precomputed
from pnpe_core.model import KernelModel
from pnpe_core.problems.formulation import Formulation
from pnpe_core.progress import Callback, Monitor
from pnpe_core.resources import thread_count
from pnpe_core.settings import FitSettings, TrainingSet
from pnpe_core.threads import serial_blas

HARD_MARGIN_C = 1e10  # what an infinite C stands for: float64 still resolves the loss beside it

_SETTINGS = {each.name for each in fields(FitSettings)}
_ADVICE = {
    "max_seconds": "It ran out of time. Raise max_seconds or tol.",
    "callback": "The callback stopped it.",
    None: "It stopped making progress. Scale the features, lower C, gamma or degree, or raise tol.",
}


class MachineOutputs(NamedTuple):
    predictions: np.ndarray
    scores: Floats
    probabilities: Floats | None


class KernelMachine(Parameters, ABC):
    """The base of the estimators. The fitted attributes are scikit-learn's, and these.

    Attributes
    ----------
    certificate_ : The objectives and the gap of the fitted model.
    gamma_ : The number that `gamma` stood for.
    model_ : The `KernelModel` that the other attributes show.

    Examples
    --------
    >>> from pnpe_core import SVR
    >>> isinstance(SVR(), KernelMachine)
    True
    """

    _FORMULATION: ClassVar[type[Formulation]]
    _fit: Fit
    _objects: Any = None  # the training rows, if they are no numbers and only a callable kernel can read them

    @abstractmethod
    def _training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet: ...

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
        monitor, twin = Monitor(callback, self.max_seconds, time.monotonic()), self._unfitted()
        with serial_blas():
            with checking_input():
                checks.check_parameters(twin)
                rows, settings = twin._training_set(X, y, sample_weight), twin._settings()
                check_bounds(settings.C * rows.weights)
                fitter = make_fitter(self._FORMULATION, rows, settings)
            earlier = None if from_model is None else twin._start(from_model)
            twin._take(fitter.fit(fitter.resources(monitor), None, earlier, support_rows), rows.X.shape)
        self._become(twin)
        if not self.certificate_.converged:
            shortfall = _shortfall(self.certificate_, self.tol, was_stopped=monitor.reason is not None)
            warn(
                f"The fit missed tol={self.tol:g}: {shortfall}. {_ADVICE[monitor.reason]}",
                ConvergenceWarning,
                2,
            )
        elif monitor.reason and self._calibrates:
            message = f"Calibration was cut short, and may be too confident. {_ADVICE[monitor.reason]}"
            warn(message, ConvergenceWarning, 2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.outputs(X).predictions

    def shifted(self, offset: float) -> Self:
        """A copy whose score for each pair of classes is that much more in favour of the first."""
        model, twin = self.model_, copy.copy(self)
        twin._take(Fit(replace(model, intercepts=model.intercepts + offset), self._fit.C), self.shape_fit_)
        return twin

    @property
    def model_(self) -> KernelModel:
        self._check_fitted()
        return self._fit.model

    @property
    def coef_(self) -> Matrix:
        """The weight vector of each binary problem, for the linear kernel."""
        if not self.model_.kernel.is_linear:
            raise AttributeError("coef_ is only available when using a linear kernel.")
        weights = self._sign * self.model_.weight_vectors()
        (
            weights.data if sparse.issparse(weights) else weights
        ).flags.writeable = False  # a change would be lost
        return weights

    @property
    def _calibrates(self) -> bool:
        return False

    @property
    def _sign(self) -> float:
        """With two classes, scikit-learn's scores are positive for the second, unlike the model's."""
        return -1.0 if len(self.model_.counts) == 2 else 1.0

    def _settings(self) -> FitSettings:
        seed = 0 if self.random_state is None else int(check_random_state(self.random_state).randint(2**31))
        given = {name: value for name, value in vars(self).items() if name in _SETTINGS}
        given |= {name: float(given[name]) for name in ("C", "tol") if name in given}
        if given.get("C") == np.inf:
            given["C"] = HARD_MARGIN_C
        if self._objects is not None:
            given["kernel"] = Precomputed.name
        return FitSettings(**given, seed=seed, calibrates=self._calibrates)

    def _start(self, earlier: "KernelMachine") -> Fit | None:
        earlier = vars(earlier).get("best_estimator_", earlier)  # of a search
        earlier._check_fitted()
        same_classes = np.array_equal(getattr(earlier, "classes_", ()), getattr(self, "classes_", ()))
        return earlier._fit if type(earlier) is type(self) and same_classes else None

    def __getstate__(self) -> dict[str, Any]:
        stored = {"_fit": self._fit._replace(trace=None)} if hasattr(self, "_fit") else {}
        return super().__getstate__() | stored

    def _take(self, fit: Fit, shape: tuple[int, int]) -> None:
        """Become this model, whether it was just trained or read from a file."""
        self._fit, self.shape_fit_, model = fit, shape, fit.model
        self._fitted_params = {each.name: getattr(self, each.name) for each in fields(self)}
        self.support_, self.n_support_ = model.support.astype(np.int32), model.counts.astype(np.int32)
        vectors, coefficients = model.vectors, -model.coefficients if self._sign < 0 else model.coefficients
        self.support_vectors_, self.intercept_ = vectors, self._sign * model.intercepts
        self.dual_coef_ = type(vectors)(coefficients) if sparse.issparse(vectors) else coefficients
        self.gamma_, self.certificate_ = model.kernel.gamma, model.certificate
        self.fit_status_ = int(not model.certificate.converged)
        parts = records(model.certificate.problems or [model.certificate])
        steps = parts["newton_steps"] + parts["pair_steps"]
        self.n_iter_ = steps if len(model.counts) > 1 else int(steps[0])

    def _check_fitted(self) -> None:
        if not hasattr(self, "_fit"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _pair_scores(self, X: Any) -> Floats:
        return self.model_.pair_scores(checks.rows_to_score(self, X), thread_count(self.n_jobs))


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
