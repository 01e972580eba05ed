import numpy as np
import pytest

from pnpe_core.solvers.active_set import working_set


@pytest.mark.parametrize("seed", range(20))
def test_a_working_set_holds_its_anchors_and_the_worst_row_of_each_direction(seed):
    random = np.random.default_rng(seed)
    rises = random.random(5000) < 0.5
    kkt_slack = random.normal(size=5000) - 10 * rises
    free = random.random(5000) < 0.12 * random.random()
    kept = working_set.anchors(free, random.random(5000), 600)
    chosen = working_set.least_slack(kkt_slack, rises, 600, kept)
    worst = [np.where(side, kkt_slack, np.inf).argmin() for side in (rises, ~rises)]
    assert len(chosen) == 600
    assert np.isin([*kept, *worst], chosen).all()
