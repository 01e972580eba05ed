"""A list of numbers in a cell."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pnpe
from pnpe.tables.options import Limits
from tests.pnpe.helpers import refusal, score_rows, scores, table, train, warns_of
from tests.pnpe.tables import files

WIDTH = 24
POINTS = np.random.default_rng(0).normal(size=(90, WIDTH))
POINTS[::2, :6] += 2
POINTS = POINTS.round(5)
FRAME = pd.DataFrame({"v": POINTS.tolist(), "y": ["a", "b"] * 45})
FIELDS = {"target": "y", "params": {"C": 1, "tol": 1e-8}}
FORMS = {
    "arrays": FRAME.assign(v=list(POINTS)),
    "polars": pl.DataFrame({"v": POINTS, "y": list(FRAME.y)}),
    "parquet": FRAME.to_parquet(),
    "json": FRAME.to_json(orient="records"),
    "json lines": FRAME.to_json(orient="records", lines=True),
    "csv of lists": FRAME.to_csv(index=False),
    "csv of arrays": FRAME.assign(v=list(POINTS)).to_csv(index=False),
    "csv of numpy's scalars": FRAME.assign(v=list(map(list, POINTS))).to_csv(index=False),
    "csv of tuples": FRAME.assign(v=FRAME.v.map(tuple)).to_csv(index=False, sep=";"),
}


@pytest.fixture(scope="module")
def model():
    return train(FRAME, **FIELDS)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(model, form):
    data = table(FORMS[form]) if isinstance(FORMS[form], str | bytes) else pnpe.read(FORMS[form])
    column = data.profile.columns[0]
    assert (column.type, column.width, column.distinct, column.min) == ("vector", WIDTH, 90, POINTS.min())
    assert scores(model, data) == pytest.approx(scores(model, FRAME), abs=1e-12)
    np.testing.assert_array_equal(train(data, **FIELDS).predictor.trained_on, model.predictor.trained_on)


def test_a_vector_is_learned_from_and_described(model):
    assert model.metrics.validation.accuracy > 0.9
    [summary] = model.report.feature_summaries
    assert (summary.type, summary.width, summary.typical) == ("vector", WIDTH, None)


def test_a_request_may_spell_a_vector_in_any_way(model):
    vector = POINTS[0].tolist()
    rows = [{"v": vector}, [vector], [str(vector)], [str(POINTS[0])], vector, str(vector).split(", ")]
    assert scores(model, rows) == pytest.approx([scores(model, FRAME)[0]] * 6, abs=1e-12)


def test_a_gap_gets_the_mean(model):
    mean = POINTS.mean(axis=0).tolist()
    outputs, [warning] = score_rows(model, [[mean], [None], [[]], [[None, *mean[1:]]]])
    assert outputs.scores == pytest.approx([outputs.scores[0]] * 4)
    assert "row 2 and 2 more: no value" in warning


@pytest.mark.parametrize("cell", [[1.0, 2.0], 5, "big", ["a"] * WIDTH, [1e200] * WIDTH, [POINTS[0].tolist()]])
def test_a_request_with_anything_else_is_refused(model, cell):
    with refusal("invalid_value", "Row 2", f"list of {WIDTH} numbers"):
        model.predict([[POINTS[0].tolist()], [cell]])


def test_a_file_of_shorter_vectors_is_refused(model):
    with refusal("invalid_value", f"list of {WIDTH} numbers"):
        model.predict(FRAME.assign(v=POINTS[:, 1:].tolist()))


def test_an_elided_array_is_refused_by_name(model):
    content = pd.DataFrame({"v": list(np.ones((3, 1536))), "y": list("aba")}).to_csv(index=False)
    assert "'...'" in files.refusal(content, "unreadable_file")
    with refusal("unreadable_file", "'v'", "'...'"):
        model.predict(table(content))


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, lambda frame: frame.to_csv(index=False)])
def test_a_vector_of_another_length_is_named_but_tags_are_words(write):
    content = write(FRAME.assign(v=[*FRAME.v[:-1], [0.5]]))
    assert f"{WIDTH} numbers, but the one in row 90 has 1" in files.refusal(content)
    assert files.described(content, types={"v": "text"})["columns"][0]["type"] == "text"
    tags = files.described(write(pd.DataFrame({"v": [[1], [2, 3], [4, 5, 6]], "x": 1})))
    assert tags["columns"][0]["type"] != "vector"
    assert "differ in length" in tags["warnings"][0]


def test_a_few_words_among_vectors_are_gaps():
    trained = train(FRAME.assign(v=["failed", "NA", None, *FRAME.v[3:]]).to_csv(index=False), **FIELDS)
    assert trained.report.columns == {"v": "vector"}
    assert warns_of(trained, "not a vector", "row 1 holds 'failed'")


@pytest.mark.parametrize("cell", ["(5)", "(0, 5]", "[0-10)", "[red]", "(1,234)", "[1,5 2,5]"])
def test_other_brackets_are_no_vectors(cell):
    assert files.described(f'v,x\n"{cell}",1\n"{cell}",2\n')["columns"][0]["type"] != "vector"


@pytest.mark.parametrize("form", ["parquet", "json lines", "csv of lists"])
def test_each_number_counts_as_a_cell(form):
    cells = len(FRAME) * (WIDTH + 1)
    assert files.described(FORMS[form], limits=Limits(max_cells=cells))["rows"] == len(FRAME)
    assert "cells" in files.refusal(FORMS[form], "too_large", limits=Limits(max_cells=cells - 1))


def test_so_does_each_number_of_a_missing_vector():
    content = pd.DataFrame({"v": [[0.5] * 1000, *[None] * 999]}).to_parquet()
    assert "cells" in files.refusal(content, "too_large", limits=Limits(max_cells=100_000))


@pytest.mark.parametrize("labels", [[["a", "b"], ["b", "a"]], [[0, 1], [1, 0]], [[1], [1, 2]]])
@pytest.mark.parametrize(
    "write", [pd.DataFrame.to_parquet, pd.DataFrame.to_csv, lambda frame: frame.to_json(orient="records")]
)
def test_a_list_is_no_target(labels, write):
    content = write(pd.DataFrame({"x": np.arange(20) % 2, "y": labels * 10}))
    with refusal("invalid_request", "'y' holds lists"):
        train(content, target="y")
    assert len(train(table(content, types={"y": "categorical"}), **FIELDS).classes) == 2


def test_positions_on_unlike_scales_are_scaled_apart():
    pairs = np.column_stack([POINTS[:, 0], 1e5 * POINTS[:, -1]])
    assert train(FRAME.assign(v=pairs.tolist()), **FIELDS).metrics.validation.accuracy > 0.75


def test_a_model_file_whose_widths_differ_is_refused(model):
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(model.export())) as source, zipfile.ZipFile(damaged, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(rb'"width": ?[0-9]+', b'"width":1000000000', source.read(name)))
    with refusal("invalid_model", "vectors differ"):
        pnpe.Model.from_bytes(damaged.getvalue())
