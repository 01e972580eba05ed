"""Public data sets, in the files that people have."""

import numpy as np
import pytest

import pnpe
from tests.pnpe.helpers import train
from tests.pnpe.tables.files import scored_rows

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")


@pytest.fixture
def raw(real_data):
    return real_data / "raw"


def test_heart_scale_trains_as_it_is(raw):
    model = train(raw / "heart_scale")
    assert (model.classes, len(model.features)) == ([-1, 1], 13)
    assert model.metrics.validation.accuracy > 0.75


@pytest.mark.parametrize(
    ("name", "target", "least"),
    [
        ("penguins.csv", "species", 0.97),
        ("titanic.csv", "Survived", 0.80),
        ("vote.arff", None, 0.93),
        ("tr23.wc.arff", None, 0.70),
    ],
)
def test_mean_accuracy_over_ten_seeds(raw, name, target, least):
    table = pnpe.read(raw / name)
    models = [train(table, target=target, seed=seed, refit=False) for seed in range(10)]
    assert np.mean([model.metrics.validation.accuracy for model in models]) >= least


@pytest.mark.parametrize(
    ("name", "target"), [("titanic.csv", "Survived"), ("vote.arff", None), ("heart_scale", None)]
)
def test_the_default_recipe_takes_them_too(raw, name, target):
    assert pnpe.train(raw / name, target, refit=False).metrics.beats_baseline


def test_dry_beans(raw):
    assert train(raw / "Dry_Bean_Dataset.xlsx", target="Class").metrics.validation.accuracy >= 0.915


def test_bank(raw):
    metrics = train(raw / "bank-additional-full.csv", target="y", refit=False).metrics.validation
    assert metrics.accuracy >= 0.90
    assert metrics.roc_auc >= 0.88


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("labor.arff", None),
        ("winequality-red.csv", "quality"),
        ("winequality-white.csv", "quality"),
        ("housing.csv", "ocean_proximity"),
    ],
)
def test_other_files_beat_the_commonest_class(raw, name, target):
    metrics = train(raw / name, target=target, refit=False).metrics.validation
    assert metrics.accuracy > max(each["support"] for each in metrics.per_class) / metrics.rows


def test_adult_predicts_its_test_file_as_it_is(raw):
    model = train(raw / "adult.data", target="column_15", validation=0)
    rows = scored_rows(model, (raw / "adult.test").read_bytes())
    accuracy = np.mean([row["prediction"] + "." == row["column_15"] for row in rows])
    assert len(rows) == 16_281
    assert accuracy >= 0.85
    evaluation = model.evaluate(raw / "adult.test")
    assert evaluation.accuracy == pytest.approx(accuracy)
    assert "'<=50K.' was taken as '<=50K'" in evaluation.warnings[0]
