"""Default models, and the kernels that are not inner products, in ONNX."""

import numpy as np
import pandas as pd
import pytest

import pnpe
from tests.pnpe.export.test_exports import FLOWERS, assert_onnx_agrees
from tests.pnpe.helpers import refusal, table
from tests.pnpe.samples import houses, normal, rare_events

MEASURES = FLOWERS.drop(columns="species")
HOUSES = houses().assign(
    luck=lambda frame: frame.luck.mask(frame.luck < 0.1), price=lambda frame: frame.price / 1e5
)
SKEWED = normal(300, "abcd")[0].assign(price=lambda frame: np.exp(frame.sum(axis=1) / 2))
MODELS = {
    "many classes": (FLOWERS, {"target": "species"}),
    "a rare class": (rare_events(400), {"target": "y"}),
    "categories and gaps": (HOUSES, {"target": "price"}),
    "only categories": (HOUSES[["district", "price"]], {"target": "price"}),
    "a logarithm": (
        SKEWED,
        {"target": "price"},
    ),
    "novelty": (MEASURES, {"task": "novelty"}),
    "cells": (HOUSES, {"target": "price", "params": {"cell_rows": 40}}),
    "cells with bases": (FLOWERS, {"target": "species", "params": {"cell_rows": 50, "max_vectors": 24}}),
    "cells that lack classes": (FLOWERS, {"target": "species", "params": {"cell_rows": 20, "C": 10}}),
    "cells of a rare class": (rare_events(400), {"target": "y", "params": {"cell_rows": 50}}),
    "cells of novelty": (MEASURES, {"task": "novelty", "params": {"cell_rows": 40}}),
    "cells within cells": (SKEWED, {"target": "price", "params": {"cell_rows": 2, "kernel": "laplacian"}}),
    "laplacian": (FLOWERS, {"target": "species", "params": {"kernel": "laplacian"}}),
    "tanimoto": (MEASURES, {"target": "petal_width", "params": {"kernel": "tanimoto"}}),
}


@pytest.mark.parametrize("name", MODELS)
def test_onnx_agrees(name):
    frame, fields = MODELS[name]
    model = pnpe.train(frame, validation=0, **fields)
    rows = frame[model.features][::3].reset_index(drop=True)
    numbers = rows.select_dtypes("number").columns
    rows[numbers] *= np.random.default_rng(0).normal(1, 0.5, rows[numbers].shape)
    if "district" in rows:
        rows.loc[:1, "district"] = ["nowhere", None]
    assert_onnx_agrees(model, rows)
    assert model.predictor.manifest.target_is_log == (name == "a logarithm")


@pytest.mark.parametrize("fields", [{"target": "price"}, {"task": "novelty", "ignore": ["price"]}])
def test_onnx_agrees_on_dates(fields):
    frame = HOUSES.assign(sold=pd.date_range("2020-01-01", periods=300, freq="77h"))
    model = pnpe.train(frame, validation=0, **fields)
    rows = frame[model.features][::5].assign(sold=lambda part: part.sold + pd.Timedelta(days=200))
    assert_onnx_agrees(model, rows, rows.assign(sold=(rows.sold - pd.Timestamp(0)).dt.total_seconds()))


@pytest.mark.parametrize("width", [12, 300])
def test_onnx_agrees_on_sparse_counts(width):
    counts = np.random.default_rng(0).poisson(8 / width, (80, width)) + np.eye(80, width, width - 80, int)
    lines = [
        f"{row % 2} " + " ".join(f"{at + 1}:{own[at]}" for at in own.nonzero()[0])
        for row, own in enumerate(counts)
    ]
    model = pnpe.train(table("\n".join(lines)), validation=0)
    assert_onnx_agrees(model, pd.DataFrame(counts[:20] * 2, columns=model.features))


def test_libsvm_says_to_use_the_plain_recipe():
    with refusal("not_exportable", '`recipe` "plain"'):
        pnpe.train(FLOWERS, target="species", validation=0).export(format="libsvm")
    with refusal("not_exportable", "laplacian"):
        pnpe.train(FLOWERS, target="species", params={"kernel": "laplacian"}).export(format="libsvm")
