"""Work that threads share: compiled loops, SMO steps and the factor."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pnpe_core import SVC
from pnpe_core.jit import compiled, subroutine
from pnpe_core.solvers import cholesky
from pnpe_core.solvers.problem import restore_sum
from pnpe_core.team import share, team
from tests.pnpe_core.reference import assert_certified, overlapping


@subroutine
def count_piece(piece, rank, counts):
    counts[rank, piece] += 1


@compiled
def count_pieces(board, counts, rounds):
    for _ in range(rounds):
        share(board, counts.shape[1], count_piece, (counts,))


def totals(threads, pieces=7, rounds=3000):
    counts = np.zeros((threads, pieces), np.int64)
    count_pieces(team(threads), counts, rounds)
    return counts.sum(axis=0).tolist()


def test_each_piece_runs_once_however_many_teams_and_threads_there_are():
    with ThreadPoolExecutor(4) as owners:
        assert list(owners.map(totals, [1, 2, 5, 64])) == [[3000] * 7] * 4
    assert totals(3, pieces=0) == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_teams_of_its_own():
    totals(2)
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply_async(totals, [2]).get(60) == [3000] * 7


@pytest.mark.parametrize(("size", "threads"), [(1, 2), (50, 1), (769, 3)])
def test_the_factor_and_its_solves_are_lapacks(size, threads):
    random = np.random.default_rng(0)
    root, sides = random.normal(size=(size, size)), random.normal(size=(50, size))
    matrix = root @ root.T + np.eye(size)
    factor, solved = np.asfortranarray(matrix.copy()), sides.copy()
    assert cholesky.factorise(factor, threads)
    np.testing.assert_allclose(np.tril(factor), np.linalg.cholesky(matrix), atol=1e-10)
    cholesky.solve_lower(factor, solved, threads)
    np.testing.assert_allclose(solved @ np.tril(factor).T, sides, atol=1e-10)
    matrix[-1, -1] = -1
    assert not cholesky.factorise(np.asfortranarray(matrix), threads)


def test_a_fit_on_more_threads_than_cores_is_certified_and_repeats(monkeypatch):
    monkeypatch.setattr("pnpe_core.resources.available_threads", lambda: 6)
    monkeypatch.setattr("pnpe_core.solvers.active_set.subproblem._BYTES_A_SEARCH", 256)
    X, y = overlapping(2500)
    first, second = (SVC(C=5).fit(X, y) for _ in range(2))
    assert_certified(first, X, y)
    np.testing.assert_array_equal(first.dual_coef_, second.dual_coef_)


@pytest.mark.parametrize("miss", [0.4, 2.5, -3.5, 9.0])
def test_the_rows_most_willing_to_move_restore_the_sum(miss):
    errors = np.array([3.0, -2, 1, 1, 1, -1, 0, 2, -3])
    beta, expected = np.full(9, float(miss < 0)), np.full(9, float(miss < 0))
    expected[np.argsort(-miss * errors, kind="stable")] += np.sign(miss) * (abs(miss) - np.arange(9)).clip(
        0, 1
    )
    restore_sum(beta, errors, np.zeros(9), np.ones(9), beta.sum() + miss)
    np.testing.assert_allclose(beta, expected)
