"""The fit, beneath the estimators and the search: checked rows in, a certified model out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.kernels.functions import kernel_class, make_kernel
from pnpe_core.kernels.gamma import resolve_gamma
from pnpe_core.kernels.gram import make_engine
from pnpe_core.model import KernelModel
from pnpe_core.problems.basis import basis_for, needs_basis
from pnpe_core.problems.duplicates import find_copies, merge
from pnpe_core.problems.formulation import Formulation
from pnpe_core.progress import Monitor
from pnpe_core.resources import memory_bytes, thread_count
from pnpe_core.retraining import Trace, find_rows
from pnpe_core.settings import FitSettings, TrainingSet
from pnpe_core.solvers.interface import Basis, Resources, SolverContext
from pnpe_core.solvers.memory import ScratchMemory
from pnpe_core.solvers.solution import Start
from pnpe_core.training import train

_BYTES_PER_ROW = 256  # the solver's vectors
_COPY_SHARE = 0.25  # of the memory: the most for a copy of the rows, and the least left to the solver
_LARGEST_KERNEL_VALUE = 1e42  # beyond it, float64 cannot resolve a margin of 1 at any sensible C
_LARGEST_BOUND, _LEAST_BOUND = 1e30, 1e-30  # SMO steps hold them in float32


class Fit(NamedTuple):
    """A model, and what a later fit needs to start from it."""

    model: KernelModel
    C: float
    trace: Trace | None = None


class Fitter:
    """Fits one kernel to one set of rows, at any C. Call it inside `threads.serial_blas()`.

    >>> from pnpe_core.problems.regression import EpsilonRegression
    >>> X, ones = np.arange(9.0)[:, None], np.ones(9)
    >>> rows = TrainingSet(X, np.sin(X[:, 0]), ones, ones)
    >>> fitter = Fitter(EpsilonRegression, rows, FitSettings(gamma=1.0))
    >>> first = fitter.fit(fitter.resources())
    >>> fitter.fit(fitter.resources(), C=4.0, earlier=first).model.certificate.proved
    True
    """

    def __init__(self, kind: type[Formulation], rows: TrainingSet, settings: FitSettings) -> None:
        self._kind, self._rows, self._settings = kind, rows, settings
        gamma = resolve_gamma(settings.gamma, kernel_class(settings.kernel), rows.X, warns=settings.certifies)
        kernel = make_kernel(settings.kernel, gamma, settings.degree, settings.coef0)
        threads = thread_count(settings.n_jobs)
        self.engine = make_engine(kernel, rows.X, _COPY_SHARE * memory_bytes(settings.memory_mb), threads)
        if not self.engine.magnitudes.max() <= math.sqrt(_LARGEST_KERNEL_VALUE):
            raise ValueError(
                f"The {kernel.name} kernel overflows on this data: "
                f"its values pass {_LARGEST_KERNEL_VALUE:g}. Scale the features, or lower gamma or degree."
            )
        self._copies = find_copies(self.engine.rows, rows.targets.view(np.int64), rows.weights, threads)

    def resources(self, monitor: Monitor | None = None) -> Resources:
        """All that the settings allow."""
        budget = memory_bytes(self._settings.memory_mb)
        left = budget - self.engine.copied_bytes - _BYTES_PER_ROW * self.engine.rows.height
        memory = ScratchMemory(max(left, _COPY_SHARE * budget))
        return Resources(thread_count(self._settings.n_jobs), memory, monitor or Monitor(None, None, 0.0))

    def fit(
        self,
        resources: Resources,
        C: float | None = None,
        earlier: Fit | None = None,
        support_rows: Any = None,
    ) -> Fit:
        """`earlier` is a fit of the same kind to start from. `support_rows` places its vectors in X."""
        rows, copies, formulation = self._rows, self._copies, self.formulation(C)
        settings = formulation.settings
        if needs_basis(formulation):
            basis, starts = self._basis(formulation, resources, earlier, support_rows)
        else:
            basis, starts = None, self._starts(formulation, earlier, support_rows) if earlier else None
        frequencies = np.bincount(copies.first, rows.frequencies) if settings.calibrates else None
        model, onward = train(formulation, resources, starts, frequencies, basis)
        return Fit(model, settings.C, Trace(copies.hashes, onward) if model.kernel.is_compiled else None)

    def formulation(self, C: float | None = None) -> Formulation:
        settings = self._settings if C is None else replace(self._settings, C=C)
        check_bounds(bounds := settings.C * self._rows.weights)
        return self._kind(self._rows, merge(self._copies.first, bounds), settings, self.engine)

    def _starts(self, formulation: Formulation, earlier: Fit, support_rows: Any) -> Sequence[Start] | None:
        """None if the earlier model is of no use here."""
        model, kernel, stretch = earlier.model, self.engine.kernel, formulation.settings.C / earlier.C
        if not self._is_like(model, formulation) or model.certificate.has_basis:  # it has no duals
            return None
        if (
            earlier.trace
            and model.kernel == kernel
            and (starts := earlier.trace.continued(self._copies.hashes, stretch))
        ):
            return starts
        return formulation.starts(model, stretch, self._places(model, support_rows))

    def _basis(
        self, formulation: Formulation, resources: Resources, earlier: Fit | None, support_rows: Any
    ) -> tuple[Basis, Sequence[Start] | None]:
        context = SolverContext(self.engine, formulation.settings, resources)
        if (
            earlier
            and self._is_like(earlier.model, formulation)
            and earlier.model.certificate.scope == "basis"
        ):
            return basis_for(formulation, context, earlier.model, self._places(earlier.model, support_rows))
        return basis_for(formulation, context, None, None)

    def _is_like(self, model: KernelModel, formulation: Formulation) -> bool:
        return type(model.kernel) is type(self.engine.kernel) and len(model.intercepts) == len(
            formulation.sizes
        )

    def _places(self, model: KernelModel, support_rows: Any) -> Indices:
        """The row that stands for each of the model's vectors, or -1."""
        rows = find_rows(model.vectors, model.support, self._rows.X, support_rows)
        return np.append(self._copies.first, -1)[rows]


def check_bounds(bounds: Floats) -> None:
    if bounds.max() > _LARGEST_BOUND or 0 < bounds.max() < _LEAST_BOUND:
        raise ValueError(
            f"C times the largest weight must lie between {_LEAST_BOUND:g} and {_LARGEST_BOUND:g}."
        )
