"""Keeps what a release writes, for later ones to open: python -m tests.releases.record [LABEL]

Run it before each release, and commit the folder that it makes. It uses only the service's HTTP API.
"""

import gzip
import json
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.app.samples import IRIS, SETOSA, customers
from tests.app.server import Server, ok

FOLDER = Path(__file__).parent
SPARSE = "".join(f"{i % 2} {i % 2 + 1}:{1 + i / 50} {i % 5 + 3}:0.5\n" for i in range(40))


def train_all(server):
    """Each model, with rows to score."""
    table = customers()
    iris, churn = server.dataset(IRIS, "iris.csv"), server.dataset(table.to_csv(index=False), "churn.csv")
    people = json.loads(table.head(3).astype({"joined": str}).to_json(orient="records"))
    flowers = [SETOSA, [6.7, 3.0, None, 2.3]]
    return [
        (server.train(iris, target="species"), flowers),
        (server.train(iris, target="species", params={"kernel": "poly", "C": 10}), flowers),
        (server.train(churn, target="churned"), people),
        (server.train(server.dataset(SPARSE, "sparse.txt")), [{"1": 1.2, "4": 0.5}, {"2": 1, "99": 1}]),
        (server.train(iris, target="species", name="likely", params={"probability": True}), flowers),
        (server.train(churn, target="balance", name="balance"), people),
        (server.train(iris, task="novelty", ignore=["species"], name="unusual"), flowers),
        (server.train(iris, target="species", name="basis", params={"max_vectors": 12}), flowers),
        (server.train(churn, target="balance", name="cells", params={"cell_rows": 60}), people),
        (server.train(churn, target="churned", name="aim", threshold={"recall": 0.8}), people),
        (server.train(churn, target=["churned", "balance"], name="both"), people),
    ]


def record(scratch, target):
    with Server(scratch) as server:
        trained = train_all(server)
        first = trained[0][0]
        iris = {"id": first["request"]["dataset_id"]}
        ok(server.evaluate(first, iris), 201)
        paths = [
            f"/{kind}/{item['id']}"
            for kind in ("datasets", "jobs", "models")
            for item in ok(server.get(f"/{kind}"))["items"]
        ]
        answers = {path: ok(server.get(path)) for path in [*paths, "/models/iris/evaluations"]}
        predictions = [{"rows": rows, "answer": ok(server.predict(model, rows))} for model, rows in trained]
        options = {"interval": 0.8, "explain": 2}
        decisions = [
            {"request": request, "answer": ok(server.post("/predict", json=request))}
            for request in ({"model": model["id"], "rows": rows, **options} for model, rows in trained[-4:])
        ]
        validation = server.get("/models/iris/validation").text
        exported = server.get("/models/churn/export", params={"format": "pnpe"})
    with Server(scratch, workers=0) as server:
        request = {"dataset_id": iris["id"], "target": "species", "name": "waiting"}
        job = ok(server.post("/train", json=request, headers={"Idempotency-Key": "waiting"}), 202)

    target.mkdir(exist_ok=True)
    with closing(sqlite3.connect(scratch / "pnpe-data" / "pnpe.sqlite")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    (target / "pnpe.sqlite.gz").write_bytes(
        gzip.compress((scratch / "pnpe-data" / "pnpe.sqlite").read_bytes())
    )
    (target / "churn.pnpe").write_bytes(exported.raise_for_status().content)
    expected = {
        "answers": answers,
        "predictions": predictions,
        "decisions": decisions,
        "validation": validation,
        "waiting": {"id": job["id"], "request": request},
    }
    (target / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        record(Path(folder), FOLDER / (sys.argv[1] if sys.argv[1:] else version("pnpe")))
