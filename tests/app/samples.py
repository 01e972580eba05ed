"""Small files for the tests."""

import csv
import io
import zipfile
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


def customers(rows=80):
    """A column of every type. Each has some bearing on `churned`, and none settles it."""
    random = np.random.default_rng(1)
    leaving = random.random(rows)

    def noisy(spread):
        return leaving + random.normal(0, spread, rows)

    return pd.DataFrame(
        {
            "customer id": np.arange(rows) * 7 + 1000,
            "city": np.where(noisy(0.3) > 0.5, "New York", random.choice(["Zürich", "Paris"], rows)),
            "joined": pd.Timestamp("2022-01-01") + pd.to_timedelta((noisy(0.3) * 700).round(), unit="D"),
            "balance": (noisy(0.2) * 9000 - 3000).round(2),
            "visits": random.integers(0, 3000, rows),
            "active": noisy(0.4) < 0.5,
            "comment": [
                f"{'slow and rude' if upset else 'quick and kind'} service at desk {random.integers(60)}"
                for upset in noisy(0.3) > 0.5
            ],
            "churned": np.where(leaving > 0.5, "yes", "no"),
        }
    )


def as_xlsx(*sheets, **options):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="openpyxl") as writer:
        for number, frame in enumerate(sheets, 1):
            frame.to_excel(writer, sheet_name=f"Sheet{number}", **{"index": False, **options})
    return buffer.getvalue()


def as_zip(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def csv_rows(response):
    assert response.status_code == 200, response.text
    assert response.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.text, newline="")))
