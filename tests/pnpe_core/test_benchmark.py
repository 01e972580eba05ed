"""The benchmark's harness, on a small made-up case."""

import sys

import numpy as np
import pytest

from benchmarks.cases import Case
from benchmarks.measuring import Bench
from tests.pnpe_core.reference import overlapping

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads memory from /proc")

CASE = Case("made-up", "made-up", (1,), "standard", 10, 0.25)


@pytest.fixture
def folder(tmp_path):
    X, y = overlapping(2200)
    np.savez(tmp_path / "made-up.npz", X_train=X[:2000], y_train=y[:2000], X_test=X[2000:], y_test=y[2000:])
    return tmp_path


def test_trainers_are_judged_alike(folder):
    bench = Bench(folder, 300, None)
    ours, *others = (bench.fit(trainer, CASE) for trainer in ("pnpe", "pnpe without Newton", "LIBSVM"))
    assert ours.converged
    assert ours.gap <= 1e-3
    for other in others:
        assert other.dual == pytest.approx(ours.dual, rel=1e-3)
        assert other.accuracy == pytest.approx(ours.accuracy, abs=0.02)


def test_a_fit_past_the_limit_is_stopped_and_says_so(folder):
    assert Bench(folder, 0, None).fit("LIBSVM", CASE, C=1e6).stopped
