"""A model reads later rows as it read its own, in a request as in a file."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from tests.pnpe.helpers import refusal, score_rows, scores, table, train

HOURS = pd.date_range("2024-01-13", periods=60, freq="79h")


def trained(cells, **writing):
    frame = pd.DataFrame({"x": cells, "z": np.arange(len(cells)) % 3, "y": np.arange(len(cells)) % 2})
    return train(frame.to_csv(index=False, **writing) if writing else frame, target="y", params={"C": 1})


def scored(model, *cells):
    """The same in a request, a frame and a file."""
    frame = pd.DataFrame({"x": cells, "z": 1})
    result = scores(model, [[cell, 1] for cell in cells])
    for rows in (frame, table(frame.to_csv(index=False))):
        assert scores(model, rows) == pytest.approx(result, abs=1e-12)
    return result.round(10).tolist()


@pytest.mark.filterwarnings("error::pnpe.ModelWarning")
@pytest.mark.parametrize(
    ("known", "others"),
    [
        ((True, False), [(1, 0), ("1", "0"), (1.0, 0.0), ("TRUE", "no")]),
        (("Yes", "No"), [(True, False), ("Y", "N"), (1, 0)]),
        ((1, 0), [(True, False), ("True", "false")]),
        (("01234", "00501"), [(1234, 501)]),
        (pd.Categorical(["2024-01-01 00:00:00", "other"]), [("2024-01-01", "other")]),
        (pd.Categorical(["1.50", "2.00"]), [(1.5, 2)]),
    ],
)
def test_another_spelling_of_a_known_value_is_that_value(known, others):
    model = trained(pd.Series(known).iloc[[0, 1] * 20].array)
    expected = scored(model, *known)
    assert expected[0] != expected[1]
    for cells in others:
        assert scored(model, *cells) == expected


@pytest.mark.parametrize(
    ("known", "other"), [(["n", "s", "e"], "0"), (["01", "001"], "1"), (["y", "n"], "2")]
)
def test_a_likeness_is_not_enough(known, other):
    [warning] = score_rows(trained(known * 20), [[other, 1]])[1]
    assert "not seen" in warning


def test_true_is_no_measurement():
    with refusal("invalid_value", "finite number"):
        trained(np.arange(40) / 3).predict([[True, 1]])


def test_labels_may_be_spelled_otherwise_in_an_evaluation():
    frame = pd.DataFrame({"x": np.arange(40) / 3, "y": np.arange(40) > 19})
    assert train(frame, target="y", params={"C": 1}).evaluate(frame.astype({"y": int})).accuracy > 0.9


@pytest.mark.parametrize("writing", [{}, {"sep": ","}], ids=["frame", "csv"])
def test_a_time_without_a_zone_is_in_trainings(writing):
    model = trained(HOURS.tz_localize("-08:00"), **writing)
    noon, same, utc = scored(model, "2024-03-01 12:00", "2024-03-01T20:00Z", "2024-03-01 12:00Z")
    assert noon == same != utc
    assert scores(model, pd.DataFrame({"x": [pd.Timestamp("2024-03-01 12:00")], "z": 1})) == pytest.approx(
        [noon]
    )


def test_a_places_zone_follows_the_season():
    model = trained(HOURS.tz_localize("America/Los_Angeles"))
    assert scored(model, "2024-02-01 12:00", "2024-07-01 12:00") == scored(
        model, "2024-02-01 20:00Z", "2024-07-01 19:00Z"
    )


def test_after_several_zones_a_time_must_name_its_own():
    model = trained(HOURS.tz_localize("America/Los_Angeles"), sep=",")
    assert scored(model, "2024-02-01 12:00-08:00") == scored(model, "2024-02-01 20:00Z")
    for rows in ([["2024-02-01 12:00", 1]], table("x,z\n2024-02-01 12:00,1\n")):
        with refusal("invalid_value", "several zones", "row 1"):
            model.predict(rows)


def test_a_columns_own_zone_holds_for_its_other_times():
    data = table("x,y\n2024-01-01 12:00+02:00,1\n2024-01-01 12:00,2\n")
    assert (data.profile.columns[0].distinct, data.profile.columns[0].zone) == (1, "+02:00")
    assert "with and without a zone" in data.profile.warnings()[0]


def test_a_request_has_one_order_of_dates():
    model = trained(HOURS, date_format="%d/%m/%Y")
    assert scored(model, "02/10/2024", "02/25/2024") == scored(model, "2024-02-10", "2024-02-25")
    assert scored(model, "02/10/2024") == scored(model, "2024-10-02")
    with refusal("invalid_value", "two ways"):
        model.predict([[day, 1] for day in ("02/10/2024", "02/25/2024", "25/02/2024")])


def test_columns_that_training_had_in_two_orders_keep_them():
    frame = pd.DataFrame({"a": HOURS.strftime("%d/%m/%Y"), "b": HOURS.strftime("%m/%d/%Y"), "y": [0, 1] * 30})
    model = train(frame, target="y", params={"C": 1})
    assert scores(model, [["25/02/2024", "02/03/2024"]]) == scores(model, [["2024-02-25", "2024-02-03"]])


def test_trainings_decimal_mark_settles_a_doubt():
    model = trained(np.arange(40) / 8, sep=";", decimal=",")
    assert scored(model, "1,234") == scored(model, 1.234)
    assert scores(model, table("x;z\n1,234;1\n1.234;1\n")) == pytest.approx(
        scores(model, [[1.234, 1], [1234, 1]])
    )
    assert scores(model, [["1.5", 1], ["2,5", 1]]) == pytest.approx(scores(model, [[1.5, 1], [2.5, 1]]))
    [warning] = score_rows(model, [["1.234", 1]])[1]
    assert "read as a decimal point" in warning


def test_a_duration_is_its_seconds_however_it_is_written():
    spans = pd.to_timedelta(np.arange(40) * 4000, "s")
    model = trained(spans)
    assert (
        len(set(scored(model, "90000", "1 days 01:00:00", "1 day, 1:00:00", "P1DT1H", "25:00:00", "90000 s")))
        == 1
    )
    assert scored(model, "-1 days +23:59:00") == scored(model, -60)
    np.testing.assert_array_equal(trained(spans, sep=",").predictor.trained_on, model.predictor.trained_on)


@pytest.mark.parametrize(
    ("known", "sent"),
    [
        (["Acme Inc", "Zed", "Acme Inc", "Zed", "ACME  inc.", "Zed"], ["ACME  inc."]),
        ([True, False], ["1", "0"]),
    ],
)
def test_onnx_knows_the_spellings_that_the_model_does(known, sent):
    model = trained(known * 10)
    feed = {"x": np.array(sent, object)[:, None], "z": np.ones((len(sent), 1))}
    theirs = onnxruntime.InferenceSession(model.export(format="onnx")).run(["scores"], feed)[0]
    assert theirs.ravel() == pytest.approx(scored(model, *sent), abs=1e-8)
