import csv
import io
import json

import pytest

from tests.app.samples import IRIS, SETOSA, csv_rows, customers, two_clusters
from tests.app.server import ok, refused

ROWS = customers().drop(columns="churned").astype({"joined": str})
ROW = ROWS.to_dict("records")[0]


def test_a_row_has_the_same_scores_by_get_by_post_and_in_a_file(server, churn_model):
    rows = ROWS[:12].astype(object)
    for row, column in enumerate(rows):
        rows.loc[row, column] = None
    rows.loc[8, "city"], rows.loc[9, "visits"] = "Oslo, Norway", 10**6
    in_file = csv_rows(server.predict_file(churn_model, rows.to_csv(index=False)))
    expected = pytest.approx([float(row["score"]) for row in in_file], abs=1e-9)
    lines = rows.to_csv(index=False, header=False).splitlines()

    by_get = ok(server.get("/predict", params={"model": churn_model["id"], "x": lines}))
    assert by_get["scores"] == expected
    assert by_get["predictions"] == [row["prediction"] for row in in_file]
    assert by_get["predictions"] == [churn_model["classes"][score > 0] for score in by_get["scores"]]
    assert ok(server.predict(churn_model, rows.to_numpy().tolist()))["scores"] == expected
    objects = rows.iloc[:, ::-1].assign(extra="ignored").to_dict("records")
    assert [ok(server.predict(churn_model, [row]))["scores"][0] for row in objects] == expected
    headless = csv_rows(server.predict_file(churn_model, "\n".join(lines[7:])))
    assert [row["score"] for row in headless] == [
        row["score"] for row in csv_rows(server.predict_file(churn_model, rows[7:].to_csv()))
    ]


def test_many_classes_have_a_score_each(server, iris_model):
    answer = ok(server.predict(iris_model, [SETOSA]))
    assert (answer["model_id"], answer["probabilities"], answer["warnings"]) == (iris_model["id"], None, [])
    first = csv_rows(server.predict_file(iris_model, IRIS))[0]
    assert [float(first[f"score_{name}"]) for name in iris_model["classes"]] == pytest.approx(
        answer["scores"][0]
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"city": "Oslo"}, ["'city'", "row 2", "'Oslo'", "not seen"]),
        ({"balance": 1e7}, ["'balance'", "far outside"]),
        ({"joined": "1970-01-01"}, ["'joined'", "far outside"]),
        ({"visits": ""}, ["'visits'", "imputed"]),
        ({"comment": "völlig unbekannt"}, ["'comment'", "words"]),
    ],
)
def test_an_unusual_cell_predicts_with_a_warning(server, churn_model, change, words):
    [warning] = ok(server.predict(churn_model, [ROW, ROW | change]))["warnings"]
    assert all(word in warning for word in words), warning
    response = server.predict_file(churn_model, json.dumps([ROW, ROW | change]))
    assert json.loads(response.headers["pnpe-warnings"]) == [warning]
    assert [words[-1] in row["warnings"] for row in csv_rows(response)] == [False, True]


def test_an_empty_cell_gets_the_training_median(server, churn_model):
    scores = ok(
        server.predict(
            churn_model, [ROW | {"balance": value} for value in (None, "NA", ROWS.balance.median())]
        )
    )["scores"]
    assert scores == pytest.approx([scores[2]] * 3)


def test_a_missing_column_is_named_unless_the_model_left_it_out(server, churn_model):
    refused(
        server.predict(churn_model, ROWS.drop(columns="city").to_dict("records")),
        422,
        "missing_column",
        "city",
    )
    refused(
        server.predict_file(churn_model, ROWS.drop(columns="city").to_csv()), 422, "missing_column", "city"
    )
    refused(server.predict_file(churn_model, "1,2\n3,4\n"), 422, "missing_column", "no header")
    assert len(csv_rows(server.predict_file(churn_model, ROWS.drop(columns="customer id").to_csv()))) == len(
        ROWS
    )


def test_a_file_whose_column_is_of_another_kind_is_refused(server, churn_model):
    for column, cell in (("balance", "12 kg"), ("joined", 45123)):
        response = server.predict_file(churn_model, ROWS.assign(**{column: cell}).to_csv())
        refused(response, 422, "invalid_value", column, f"row 1 holds '{cell}'")
        assert ("day numbers" in response.text) == (column == "joined")


def test_types_cannot_be_given_for_a_file_to_score(server, iris_model):
    response = server.predict_file(iris_model, IRIS, types='{"sepal_length": "categorical"}')
    refused(response, 422, "invalid_request", "`types`")


@pytest.mark.parametrize(
    ("row", "code", "word"),
    [
        ("[1, 2, 3]", "wrong_row_length", "takes 4"),
        ("[1, 2, 3, NaN]", "invalid_value", "NaN"),
        ("[1, 2, 3, 1e999]", "invalid_value", "petal_width"),
        ("[1, 2, 3, 1e200]", "invalid_value", "petal_width"),
        ('[1, 2, "big", 4]', "invalid_value", "petal_length"),
        ('[1, 2, "\\ud800", 4]', "invalid_value", "petal_length"),
        ("[1, [2], 3, 4]", "invalid_value", "sepal_width"),
        ("[true, 2, 3, 4]", "invalid_value", "sepal_length"),
        ("5", "invalid_row", "row 1"),
        ("", "invalid_request", "rows"),
    ],
)
def test_a_bad_row_is_refused(server, iris_model, row, code, word):
    body = f'{{"model": "{iris_model["id"]}", "rows": [{row}]}}'
    refused(
        server.post("/predict", content=body, headers={"Content-Type": "application/json"}), 422, code, word
    )


@pytest.mark.parametrize(
    ("x", "code"), [("1,2,3", "wrong_row_length"), ("1,2,3,inf", "invalid_value"), ('1,"2', "invalid_row")]
)
def test_a_bad_x_is_refused(server, iris_model, x, code):
    refused(server.get("/predict", params={"model": iris_model["id"], "x": x}), 422, code)


def test_an_ambiguous_date_is_refused_unless_training_settled_the_order(server, churn_model):
    refused(server.predict(churn_model, [ROW | {"joined": "03/04/2023"}]), 422, "invalid_value", "YYYY-MM-DD")
    model = server.train(server.dataset(customers().to_csv(date_format="%d/%m/%Y")), target="churned")
    first, second = ok(
        server.predict(model, [ROW | {"joined": day} for day in ("03/04/2023", "2023-04-03")])
    )["scores"]
    assert first == pytest.approx(second)


def test_text_in_csv_output_is_never_a_formula(server):
    model = server.train(server.dataset(two_clusters("=1+1", "-1")), target="y")
    response = server.predict_file(model, 'x,@note,prediction\n-0.5,=cmd|x,-1+2\n10," +SUM(A1)",-3e2\n')
    header, first, second = csv.reader(io.StringIO(response.text))
    assert header == ["x", "'@note", "input_prediction", "prediction", "score", "warnings"]
    assert first[:4] == ["-0.5", "'=cmd|x", "'-1+2", "'=1+1"]
    assert second[:4] == ["10", "'+SUM(A1)", "-3e2", "-1"]
    assert float(second[4]) < 0
    assert {row["y"] for row in csv_rows(server.get(f"/models/{model['id']}/validation"))} == {"'=1+1", "-1"}


def test_a_file_of_one_column_will_do_for_a_model_of_one_feature(server):
    model = server.train(server.dataset(two_clusters("a", "b")), target="y")
    assert [row["prediction"] for row in csv_rows(server.predict_file(model, "x\n0.2\n10\n"))] == ["a", "b"]
    refused(server.predict_file(model, "x\n0,2\n10,5\n"), 422, "unreadable_file", "Line 1")
