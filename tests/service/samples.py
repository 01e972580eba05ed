"""Small files for the tests."""

from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[2]
IRIS = (ROOT / "examples" / "iris.csv").read_text()
SETOSA = [5.1, 3.5, 1.4, 0.2]


def as_csv(values, labels):
    return pd.DataFrame(values).add_prefix("x").assign(y=labels).to_csv(index=False)


def two_clusters(first, second, rows=40):
    """Column x is near 0 for the first label and near 10 for the second."""
    return "x,y\n" + "".join(f"{i % 2 * 10 + i / 100},{second if i % 2 else first}\n" for i in range(rows))


def noise(rows):
    """Labels that have nothing to do with the features, which makes for a long fit."""
    random = np.random.default_rng(0)
    return as_csv(random.normal(size=(rows, 8)).round(4), random.integers(2, size=rows))
