"""How the library's tests train, and read what a model wrote."""

import csv
import io
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import pnpe


def train(data, **fields):
    """By the plain recipe, unless the fields say otherwise. `data` may also be a file's content."""
    fields = fields if "from_model" in fields else {"recipe": "plain"} | fields
    return pnpe.train(table(data) if isinstance(data, str | bytes) else data, **fields)


def score_rows(model, rows):
    answered = model.answer_rows(rows)
    return answered.outputs, answered.warnings


def table(content, **options):
    with as_file(content) as path:
        return pnpe.read(path, **options)


@contextmanager
def as_file(content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        yield path


@contextmanager
def refusal(code, *words):
    """Expects an error whose detail holds all of `words`."""
    with pytest.raises(pnpe.Error) as caught:
        yield
    assert caught.value.code == code, caught.value
    for word in words:
        assert word in caught.value.detail


def scores(model, rows):
    return model.decision_function(rows).to_numpy()


def held_out_rows(model):
    output = io.BytesIO()
    model.held_out.write_csv(output)
    return list(csv.DictReader(io.StringIO(output.getvalue().decode(), newline="")))


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def warns_of(model, *words):
    return any(all(word in warning for word in words) for warning in model.warnings)
