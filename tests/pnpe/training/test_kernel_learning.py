"""The gradient that the kernel is learned by is that of the stated loss."""

import numpy as np
import pytest
from scipy import sparse

from pnpe.features.metric import Parts
from pnpe.training.recipes.auto import criterion
from pnpe.training.recipes.auto.learning import Learner, Lesson
from pnpe_core.kernels.composite_engine import CompositeEngine
from pnpe_core.kernels.engine import Meter

ROWS = 120


def lesson(classes):
    random = np.random.default_rng(0)
    numbers, codes = random.lognormal(size=(ROWS, 3)), random.integers(4, size=(ROWS, 2))
    blocks = [random.normal(size=(ROWS, 5)), sparse.random(ROWS, 30, 0.2, "csr", random_state=0)]
    y = np.log(numbers[:, 0]) + (codes[:, 0] == 1) + 0.3 * random.normal(size=ROWS)
    y = np.argsort(np.argsort(y)) * classes // ROWS if classes else y
    return Lesson(
        Parts(numbers, codes, blocks), list("abc"), [list("pqrst")] * 2, y, np.ones(ROWS), np.arange(ROWS)
    )


def loss(learner):
    shape, everything = learner.shape, np.arange(ROWS)
    engine = CompositeEngine(shape.kernel, shape.metric.apply(learner.lesson.parts))
    matrix = (
        engine.matrix(everything, everything, np.float64, Meter())[:, :ROWS]
        + 1
        + learner.noise * np.eye(ROWS)
    )
    targets, inverse = learner._targets(everything), np.linalg.inv(matrix)
    errors = inverse @ targets / inverse.diagonal()[:, None]
    errors *= (errors * targets > 0) | (not learner.lesson.are_classes)
    evidence = (targets * (inverse @ targets)).sum() / targets.shape[1] + np.linalg.slogdet(matrix)[1]
    left_out = ROWS * np.log((errors**2).sum() + criterion.LEAST_ERROR * errors.size)
    return (criterion.EVIDENCE_SHARE * evidence + (1 - criterion.EVIDENCE_SHARE) * left_out) / 2


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_gradient_matches_finite_differences(classes):
    learner, random = Learner(lesson(classes), seed=0), np.random.default_rng(1)
    for own in learner.parameters.values():
        own += 0.3 * random.normal(size=own.shape)
    gradient = learner.gradient(np.arange(ROWS))
    for name, own in learner.parameters.items():
        step = 1e-6 * random.normal(size=own.shape)
        before = loss(learner)
        own += step
        assert (loss(learner) - before) * 1e6 == pytest.approx(
            (gradient[name] * step).sum() * 1e6, rel=0.02, abs=2e-3
        ), name
