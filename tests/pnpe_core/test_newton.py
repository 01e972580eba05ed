"""The parts of a Newton step, each against a plain solution of the same problem."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from pnpe_core.kernels.engine import KernelEngine
from pnpe_core.kernels.functions import Rbf
from pnpe_core.progress import Monitor
from pnpe_core.settings import FitSettings
from pnpe_core.solvers.active_set.bordered_factor import BorderedFactor, Indefinite
from pnpe_core.solvers.active_set.newton import line_search
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.subproblem import Subproblem
from pnpe_core.solvers.interface import Resources, SolverContext
from pnpe_core.solvers.memory import ScratchMemory
from pnpe_core.solvers.optimality import FOLD_TOLERANCE

SIZE = 600


def subproblem_of(random):
    engine = KernelEngine(Rbf(0.3), random.normal(size=(SIZE, 5)))
    run = Run(SolverContext(engine, FitSettings(), Resources(1, ScratchMemory(1e8), Monitor(None, None, 0))))
    rows, zeros, block = np.arange(SIZE), np.zeros(SIZE), run.memory.block(SIZE, np.float64)
    engine.fill_block(rows, block, run.meter)
    return Subproblem(run, rows, block, zeros, zeros, zeros - 1, zeros + 1, zeros, zeros, FOLD_TOLERANCE)


@pytest.mark.parametrize("seed", range(3))
def test_a_bordered_factor_solves_each_free_set_as_rows_enter_leave_and_return(seed):
    random = np.random.default_rng(seed)
    subproblem, ridge, is_free = subproblem_of(random), random.uniform(0.01, 0.1, SIZE), np.arange(SIZE) < 500
    factor = BorderedFactor(subproblem, ridge, is_free.nonzero()[0])
    for flipped in ([], [3, 550], [7, 8, 551, 599], [3, 551], [3]):
        is_free[flipped] ^= True
        free = is_free.nonzero()[0]
        right, ones = random.normal(size=len(free)), np.ones((len(free), 1))
        matrix = np.block([[subproblem.block[np.ix_(free, free)] + np.diag(ridge[free]), ones], [ones.T, 0]])
        assert factor.adapt(free)
        expected = np.linalg.solve(matrix, np.append(right, 0.7))
        np.testing.assert_allclose(np.append(*factor.solve(free, right, 0.7)), expected, atol=1e-8)


def test_a_factor_declines_a_free_set_that_is_mostly_new():
    factor = BorderedFactor(subproblem_of(np.random.default_rng(0)), np.ones(SIZE), np.arange(300))
    assert not factor.adapt(np.arange(200, 500))


def test_an_indefinite_system_is_refused():
    with pytest.raises(Indefinite):
        BorderedFactor(subproblem_of(np.random.default_rng(0)), np.full(SIZE, -0.5), np.arange(300))


@pytest.mark.parametrize("stretch", [1e-3, 1, 1e3])
@pytest.mark.parametrize("seed", range(5))
def test_the_line_search_finds_the_minimum_of_the_smoothed_primal(seed, stretch):
    random = np.random.default_rng(seed)
    features, targets = random.normal(size=(40, 40)), random.choice([-1.0, 1.0], 40)
    kernel, ridge, iterate = (
        features @ features.T / 40,
        random.uniform(0.1, 1, 40),
        0.3 * random.normal(size=40),
    )
    lower, upper = np.minimum(targets, 0), np.maximum(targets, 0)
    unclipped = (targets - kernel @ iterate) / ridge
    step = stretch * (np.clip(unclipped, lower, upper) - iterate)

    def primal(length):
        point = iterate + length * step
        errors = targets - kernel @ point
        slopes = np.clip(errors / ridge, lower, upper)
        return point @ kernel @ point / 2 + slopes @ (errors - ridge * slopes / 2)

    best = minimize_scalar(primal, bounds=(0, 10 / stretch), options={"xatol": 1e-10 / stretch}).x
    turn = -kernel @ step / ridge
    assert line_search(iterate, step, unclipped, turn, ridge, lower, upper) == pytest.approx(best, rel=1e-5)
    assert line_search(iterate, -step, unclipped, -turn, ridge, lower, upper) == 0
