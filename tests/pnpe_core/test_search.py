import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import StandardScaler

from pnpe_core import SVC, SVCCV, SVR, SVRCV, SearchProgress, check_metric
from pnpe_core.search.metrics import needs_probabilities
from tests.pnpe_core.reference import assert_certified, blobs, curved, overlapping

GRID = {"C": [0.03, 1, 30], "gamma": [0.01, 0.3, 3]}

pytestmark = pytest.mark.filterwarnings("ignore:The best .* is on the edge")


@pytest.mark.parametrize(
    ("search", "kind", "data", "metric"),
    [
        (SVCCV, SVC, overlapping(2400), None),
        (SVCCV, SVC, overlapping(900), "roc_auc"),
        (SVCCV, SVC, blobs(900, 3), "f1_macro"),
        (SVRCV, SVR, curved(1200), None),
    ],
)
def test_scores_are_those_of_separate_exact_fits(search, kind, data, metric):
    folds = KFold(3, shuffle=True, random_state=0)
    ours = search(**GRID, folds=folds, metric=metric).fit(*data)
    theirs = GridSearchCV(kind(), GRID, cv=folds, scoring=metric).fit(*data).cv_results_
    for params, score, spread in zip(
        theirs["params"], theirs["mean_test_score"], theirs["std_test_score"], strict=True
    ):
        place = ours.cv_results_["params"].index(params)
        assert ours.cv_results_["mean_test_score"][place] == pytest.approx(score, abs=0.01)
        assert ours.cv_results_["std_test_score"][place] == pytest.approx(spread, abs=0.01)
    assert ours.certificate_.proved


def test_the_winner_is_refitted_on_all_rows_and_the_result_repeats():
    X, y = overlapping(1800)
    first, second = (SVCCV(**GRID, probability=True).fit(X, y) for _ in range(2))
    assert first.selection_.candidates == second.selection_.candidates
    assert_certified(first.best_estimator_, X, y)
    direct = SVC(**first.best_params_, probability=True).fit(X, y)
    np.testing.assert_array_equal(first.predict_proba(X), direct.predict_proba(X))


def test_an_automatic_search_suits_the_scale_of_the_rows_and_drops_candidates_early():
    random, scale = np.random.default_rng(0), 1e3
    X = random.uniform(-1, 1, (4000, 2))
    y = np.sin(9 * X[:, 0]) * np.sin(9 * X[:, 1]) > 0  # too fine for the default gamma
    model = SVCCV().fit(scale * X[:3000], y[:3000])
    assert model.score(scale * X[3000:], y[3000:]) > 0.93
    sizes = model.cv_results_["n_resources"]
    assert sizes[0] == 3000
    assert np.mean(sizes < 3000) > 0.5


def test_an_automatic_search_suits_the_scale_of_a_target():
    X, y = curved(500)
    assert SVRCV().fit(X[:300], 1e4 * y[:300]).score(X[300:], 1e4 * y[300:]) > 0.88


def test_only_axes_that_matter_are_searched():
    assert set(SVCCV(kernel="linear").fit(*overlapping(100)).best_params_) == {"C"}
    X, y = overlapping(150)
    assert SVCCV(kernel="precomputed", C=[0.1, 1]).fit(X @ X.T, y).score(X @ X.T, y) > 0.7


def test_a_list_for_gamma_may_name_a_rule():
    assert SVCCV(C=1, gamma=[1e-6, "scale", 1e3]).fit(*overlapping(200)).best_params_ == {"gamma": "scale"}


def test_a_winner_on_the_edge_is_pointed_out():
    with pytest.warns(UserWarning, match="best C, 0.1, is on the edge .* higher"):
        SVCCV(C=[1e-3, 1e-2, 0.1], gamma=0.1).fit(*overlapping(300))
    assert SVCCV(C=1, gamma=[1e-6, 0.1, 1e3]).select(*overlapping(300)).warnings == []


class Spy(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        Spy.fitted_on.append(set(X.index))
        return self

    def transform(self, X):
        return X.to_numpy()


def test_a_transformer_is_fitted_inside_the_folds_and_groups_stay_whole():
    X, y = overlapping(200)
    Spy.fitted_on, groups = [], np.arange(200) // 10
    SVCCV(C=[1, 2], gamma=0.1, folds=4, transformer=Spy()).select(pd.DataFrame(X), y, groups=groups)
    held_out = [set(range(200)) - rows for rows in Spy.fitted_on]
    assert sorted(row for rows in held_out for row in rows) == list(range(200))
    assert [(len(rows), len(set(groups[list(rows)]))) for rows in held_out] == [(50, 5)] * 4


def test_a_transformer_also_serves_the_final_model():
    X, y = overlapping(300)
    X = pd.DataFrame(X * [1, 1e6, 1, 1], columns=list("abcd"))
    model = SVCCV(**GRID, transformer=StandardScaler()).fit(X, y)
    assert model.score(X, y) > 0.8
    assert model.feature_names_in_.tolist() == list("abcd")


def test_copies_of_a_row_do_not_flatter_a_candidate():
    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(200, 5)), (3, 1)), np.tile(random.integers(2, size=200), 3)
    assert SVCCV(C=[100], gamma=[10]).fit(X, y).best_score_ < 0.6


def test_a_metric_may_need_probabilities():
    selection = SVCCV(**GRID, metric="neg_log_loss").select(*blobs(240, 3))
    assert -0.5 < selection.candidates[0].score < 0


def test_a_spent_budget_still_gives_a_choice():
    selection = SVCCV(**GRID, max_seconds=1e-9).select(*overlapping(3000))
    assert (selection.complete, selection.best) == (False, {"C": 1, "gamma": 0.3})
    assert "max_seconds" in selection.warnings[0]


def test_a_search_can_be_stopped_inside_its_first_fit(monkeypatch):
    monkeypatch.setattr("pnpe_core.search.cross_validation.SILENCE_SECONDS", 0)
    seen = []
    selection = SVCCV(**GRID).select(*overlapping(8000), callback=lambda step: seen.append(step) or True)
    assert [step.candidates for step in seen] == [[]]
    assert not selection.complete


def test_the_callback_sees_the_grid_fill_and_can_stop_it(monkeypatch):
    monkeypatch.setattr("pnpe_core.search.cross_validation.SILENCE_SECONDS", np.inf)
    seen = []
    selection = SVCCV(**GRID).select(
        *overlapping(200), callback=lambda step: seen.append(step) or len(seen) == 20
    )
    assert isinstance(seen[0], SearchProgress)
    assert (len(seen), len(seen[0].candidates), seen[0].planned) == (20, 1, 9)
    assert not selection.complete
    assert selection.candidates[0].folds == 5


@pytest.mark.filterwarnings("ignore:No candidate")
@pytest.mark.parametrize("y", [[0, 1], [0, 1, 1], [0, 1, 2, 2, 2, 2, 2]])
def test_a_few_rows_still_give_a_model(y):
    X = np.arange(len(y), dtype=float)[:, None]
    assert SVCCV(C=[10, 100], gamma=1).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"C": []}, "at least one"),
        ({"C": [1, -1]}, "parameter C"),
        ({"folds": 1}, "folds"),
        ({"metric": "r2"}, "suit"),
    ],
)
def test_a_bad_search_is_refused(params, cause):
    with pytest.raises(ValueError, match=cause):
        SVCCV(**params).fit(*overlapping(30))


@pytest.mark.parametrize(
    "arguments", [("acuracy", "classification"), ("accuracy", "regression"), ("f1", "classification", 3)]
)
def test_a_metric_that_does_not_fit_is_named(arguments):
    with pytest.raises(ValueError, match=arguments[0]):
        check_metric(*arguments)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"], [0, 1, 2]], ids=str)
def test_the_metrics_that_are_allowed_are_those_that_can_score(labels):
    X, y = blobs(60, len(labels))
    y = np.array(labels)[y]
    plain, calibrated = SVC().fit(X, y), SVC(probability=True).fit(X, y)

    def works(action, *arguments):
        try:
            action(*arguments)
        except (AttributeError, TypeError, ValueError):
            return False
        return True

    for name in (name for name in get_scorer_names() if not works(check_metric, name, "regression")):
        is_allowed = works(check_metric, name, "classification", labels)
        assert is_allowed == works(get_scorer(name), calibrated, X, y), name
        assert not is_allowed or needs_probabilities(name) != works(get_scorer(name), plain, X, y), name
