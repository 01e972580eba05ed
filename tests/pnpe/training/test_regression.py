import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.preprocessing import scale
from sklearn.svm import SVR

from tests.pnpe.helpers import column, held_out_rows, refusal, score_rows, scores, table, train
from tests.pnpe.samples import HOUSE, houses


def test_auto_says_what_it_chose_and_why(house_model, flower_model):
    assert (house_model.task, house_model.classes) == ("regression", [])
    assert "'price' holds more than 20 different numbers" in house_model.report.task_reason
    assert "'species' holds categories" in flower_model.report.task_reason


def test_a_few_whole_numbers_are_classes_unless_the_task_is_given():
    text = "x,y\n" + "".join(f"{i / 7},{i // 10}\n" for i in range(40))
    assert train(text, target="y").classes == [0, 1, 2, 3]
    model = train(text, target="y", task="regression")
    assert (model.task, model.report.task_reason) == ("regression", None)


def test_predictions_are_in_the_targets_units(house_model):
    outputs, _ = score_rows(house_model, [HOUSE])
    assert outputs.predicted.tolist() == outputs.scores.tolist() == [pytest.approx(250_000, rel=0.06)]
    assert outputs.probabilities is None
    european = table("district;luck;area\ncentre;0,5;100\n")
    assert house_model.predict(european).to_numpy() == pytest.approx(outputs.predicted)


def test_c_and_epsilon_apply_to_the_standardised_target():
    frame = houses()[["area", "price"]]
    params = {"C": 3, "epsilon": 0.2, "gamma": 1e-3, "tol": 1e-8}
    model = train(frame, target="price", scale="none", validation=0, params=params)
    peer = SVR(**params).fit(frame[["area"]].to_numpy(), scale(frame.price))
    rows = [[40.0], [120.0]]
    standardised = (scores(model, rows) - frame.price.mean()) / frame.price.std(ddof=0)
    assert standardised == pytest.approx(peer.predict(rows), abs=1e-3)


def test_the_metrics_are_those_of_the_validation_rows(house_model):
    rows = held_out_rows(house_model)
    actual, predicted = column(rows, "price"), column(rows, "prediction")
    metrics, baseline = house_model.metrics.validation, house_model.metrics.baseline
    assert metrics.rows == len(rows) == pytest.approx(60, abs=3)
    assert metrics.rmse == pytest.approx(root_mean_squared_error(actual, predicted))
    assert metrics.mae == pytest.approx(mean_absolute_error(actual, predicted))
    assert metrics.r2 == pytest.approx(r2_score(actual, predicted))
    assert metrics.points == {"actual": actual.tolist(), "predicted": predicted.tolist()}
    assert column(rows, "residual") == pytest.approx(actual - predicted)
    training_mean = houses().price.drop(column(rows, "row") - 1).mean()
    assert baseline.prediction == pytest.approx(training_mean)
    assert baseline.r2 == pytest.approx(r2_score(actual, np.full(len(rows), training_mean)))


def test_an_evaluation_skips_rows_without_a_number(house_model):
    frame = houses(50, seed=1).astype({"price": object})
    frame.loc[:1, "price"] = ["", "sold"]
    evaluation = house_model.evaluate(table(frame.to_csv(index=False)))
    assert (evaluation.rows, evaluation.r2 > 0.95) == (48, True)
    assert "Skipped 2 of 50" in evaluation.warnings[0]
    assert "'sold'" in evaluation.warnings[1]


def test_r2_is_null_for_a_single_row():
    metrics = train(houses(), target="price", test=houses(1, 1)).metrics
    assert (metrics.validation.r2, metrics.importance) == (None, None)


def test_libsvm_text_can_hold_a_regression():
    model = train("".join(f"{i / 3:.3f} 1:{i} 2:{i % 3}\n" for i in range(60)))
    assert scores(model, [{"1": 30, "2": 1}]) == pytest.approx([10], abs=1)
    assert [each.name for each in model.metrics.importance.columns] == ["1", "2"]


def test_one_wild_target_does_not_blunt_the_model():
    frame = houses()
    frame.loc[0, "price"] = 9_999_999_999
    model = train(frame, target="price", validation=0)
    assert scores(model, [HOUSE]) == pytest.approx([250_000], rel=0.06)
    assert "1e+10" in model.warnings[0]


@pytest.mark.parametrize("unit", [1e-200, 1e140])
def test_the_targets_unit_makes_no_difference(house_model, unit):
    model = train(houses().assign(price=houses().price * unit), target="price")
    assert model.metrics.validation.r2 == pytest.approx(house_model.metrics.validation.r2, abs=1e-3)


def test_a_constant_target_is_refused():
    with refusal("constant_target", "'y'"):
        train("x,y\n1,0.5\n2,0.5\n", target="y")


def test_the_stored_request_can_be_sent_again(house_model):
    first = house_model.describe()
    again = train(houses(), **first.request).describe()
    assert (again.request, again.metrics) == (first.request, first.metrics)
