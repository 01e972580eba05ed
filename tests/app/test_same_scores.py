"""For random tables of every type of column, a row has one score, whichever way it comes."""

import json
import uuid
from decimal import Decimal

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest

import pnpe
from pnpe.tables.frames import to_parquet
from tests.app.samples import as_xlsx, csv_rows
from tests.app.server import ok

ROWS, SCORED = 90, 40  # enough scored rows for Arrow to read a file, while Python reads a short request
WORDS = ["red", "Red", "green.", "green", "New York", "NA", 'say "hi"', "a,b", "Zürich", "=1+1", "東京"]


def moments(random):
    return pd.Series(pd.to_datetime(random.integers(16 * 10**8, 17 * 10**8, ROWS), unit="s"))


KINDS = {
    "number": lambda random: (random.normal(size=ROWS) * 10.0 ** random.integers(-3, 6)).round(6),
    "float32": lambda random: random.normal(size=ROWS).astype(np.float32),
    "integer": lambda random: pd.array(random.integers(-50, 50, ROWS), "Int64"),
    "decimal": lambda random: [Decimal(int(cents)).scaleb(-2) for cents in random.integers(10**6, size=ROWS)],
    "truth": lambda random: pd.array(random.random(ROWS) < 0.5, "boolean"),
    "word": lambda random: random.choice(WORDS, ROWS),
    "code": lambda random: pd.Categorical(random.choice(["100", "007", "1.50"], ROWS)),
    "long code": lambda random: pd.array(2**62 + random.integers(4, size=ROWS), "Int64"),
    "uuid": lambda random: [uuid.UUID(int=2**100 + int(each)) for each in random.integers(3, size=ROWS)],
    "day": lambda random: moments(random).dt.date,
    "moment": moments,
    "zoned": lambda random: moments(random).dt.tz_localize("UTC").dt.tz_convert("America/Chicago"),
    "duration": lambda random: pd.to_timedelta(random.integers(10**6, size=ROWS), "s"),
    "vector": lambda random: random.normal(size=(ROWS, random.integers(1, 9))).tolist(),
    "text": lambda random: [" ".join(random.choice(WORDS, 6)) for _ in range(ROWS)],
}


def random_table(random, kinds):
    frame = pd.DataFrame({kind: KINDS[kind](random) for kind in random.permutation(kinds).tolist()})
    return frame.mask(random.random(frame.shape) < 0.1)


def as_json(cell):
    if isinstance(cell, list):
        return cell
    if pd.isna(cell):
        return None
    if isinstance(cell, np.float32):
        return float(str(cell))
    if isinstance(cell, np.generic):
        return cell.item()
    return cell if isinstance(cell, bool | int | float | str) else str(cell)


def as_arff(text):
    def quoted(cell):
        return "'{}'".format(cell.replace("\\", "\\\\").replace("'", "\\'")) if cell else "?"

    head = [f"@attribute {quoted(name)} string" for name in text]
    return "\n".join(
        ["@relation r", *head, "@data", *(",".join(map(quoted, row)) for row in text.to_numpy())]
    )


def onnx_input(cells, kind, width):
    """As docs/export.md asks for it."""
    if kind == "categorical":
        return np.array([["" if cell is None else str(cell)] for cell in cells], object)
    if kind == "vector":
        return np.array([cell or [np.nan] * width for cell in cells])

    def number(cell):
        if kind == "datetime":
            return pd.Timestamp(cell).timestamp()
        return pd.Timedelta(cell).total_seconds() if "days" in str(cell) else float(cell)

    return np.array([[np.nan if cell is None else number(cell)] for cell in cells])


def tensor(described, cells, width):
    given = {
        "name": described["name"],
        "datatype": described["datatype"],
        "shape": [len(cells)],
        "data": cells,
    }
    if width:
        return given | {"shape": [len(cells), width], "data": [cell or [None] * width for cell in cells]}
    if any(isinstance(cell, str) for cell in cells) or described["datatype"] == "BYTES":
        return given | {"datatype": "BYTES", "data": ["" if cell is None else str(cell) for cell in cells]}
    return given


@pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_row_has_one_score(server, seed):
    random = np.random.default_rng(seed)
    kinds = (
        [list(KINDS), list(KINDS)[:-1]][seed]
        if seed < 2
        else random.choice(list(KINDS)[:-1], 4, replace=False)
    )
    frame = random_table(random, kinds)
    target = random.normal(size=ROWS) if seed % 2 else random.choice(["p", "q"], ROWS)
    served = server.train(server.dataset(to_parquet(frame.assign(y=target))), target="y", params={"C": 1})
    assert set(served["columns"]) == set(kinds)
    exports = f"/models/{served['id']}/export"
    model = pnpe.Model.from_bytes(server.get(exports, params={"format": "pnpe"}).content)

    rows = frame[:SCORED].copy()
    rows.iloc[3] = rows.mask(np.ones(rows.shape, bool)).iloc[3]  # nothing but the extra column
    cells = {name: list(map(as_json, rows[name].array)) for name in rows}
    lists = [list(row) for row in zip(*cells.values(), strict=True)]
    records = [dict(zip(cells, row, strict=True)) | {"extra": "e"} for row in lists]
    text = pd.DataFrame(
        [["" if cell is None else str(cell) for cell in row] for row in lists], columns=list(cells)
    )
    lines = text.to_csv(index=False, header=False).splitlines()
    rows, text = rows.assign(extra="e"), text.assign(extra="e")
    # A workbook's numbers have fifteen digits, so it takes longer ones as text.
    sheet = pd.DataFrame(records, dtype=object).assign(
        **{name: text[name] for name in {"long code", "vector"} & set(text)}
    )
    files = {
        "csv": rows.to_csv(index=False),
        "tabs": text.to_csv(index=False, sep="\t"),
        "xlsx": as_xlsx(sheet.replace(r"^=", " =", regex=True)),
        "parquet": to_parquet(rows),
        "json": json.dumps(records),
        "jsonl": "\n".join(map(json.dumps, records)),
        "arff": as_arff(text),
    }
    widths = {each["name"]: each["width"] for each in served["feature_summaries"]}
    tensors = [
        tensor(each, cells[each["name"]], widths[each["name"]])
        for each in ok(server.get(f"/v2/models/{served['id']}"))["inputs"]
    ]
    v2 = ok(
        server.post(
            f"/v2/models/{served['id']}/infer", json={"inputs": tensors, "outputs": [{"name": "scores"}]}
        )
    )
    ways = {
        "GET": [
            score
            for start in range(0, SCORED, 10)
            for score in ok(
                server.get("/predict", params={"model": served["id"], "x": lines[start : start + 10]})
            )["scores"]
        ],
        "POST objects": ok(server.predict(served, records))["scores"],
        "POST lists": ok(server.predict(served, lists))["scores"],
        "V2": v2["outputs"][0]["data"],
        "one by one": [model.decision_function(record).iloc[0] for record in records],
        "polars": model.decision_function(pl.read_parquet(files["parquet"])),
        **{
            name: [
                float(row["score"])
                for row in csv_rows(server.predict_file(served, content, standard_csv="true"))
            ]
            for name, content in files.items()
        },
    }
    if "text" not in kinds:
        feed = {name: onnx_input(cells[name], kind, widths[name]) for name, kind in served["columns"].items()}
        ways["ONNX"] = (
            onnxruntime.InferenceSession(server.get(exports, params={"format": "onnx"}).content)
            .run(None, feed)[-1]
            .ravel()
        )
    expected = model.decision_function(rows).to_numpy()
    assert len(expected) == SCORED
    assert len(set(expected.round(9))) > 3
    for way, scores in ways.items():
        np.testing.assert_allclose(scores, expected, atol=1e-8, rtol=0, err_msg=way)
