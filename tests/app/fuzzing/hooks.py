"""Puts real ids, rows and files into most of Schemathesis's requests, which would otherwise end in 404."""

import json
from pathlib import Path
from random import Random

import schemathesis

KNOWN = json.loads(Path("known.json").read_text())
random = Random(0)


def swap(fields, **values):
    """Leaves alone what is absent or of the wrong type on purpose."""
    for name, value in values.items():
        if isinstance(fields, dict) and isinstance(fields.get(name), type(value)):
            fields[name] = value


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.query, dict) and "wait" in case.query:
        case.query["wait"] = str(case.query["wait"])[:1]  # not hours
    if case.method.upper() == "DELETE" or random.random() < 0.2:
        return
    model, job = random.choice(KNOWN["models"]), random.choice(KNOWN["jobs"])
    names = {"model": model["name"], "name": model["name"], "dataset_id": KNOWN["dataset"], "job_id": job}
    swap(case.path_parameters, **names, version="1")
    swap(case.query, model=model["name"])
    swap(case.body, model=model["name"], dataset_id=KNOWN["dataset"], from_model=model["name"])
    if random.random() < 0.5:
        row = [1.0] * len(model["features"])
        tensor = {"name": "rows", "datatype": "FP64", "shape": [1, len(row)], "data": row}
        file = Path("model.pnpe" if case.path == "/models" else "iris.csv").read_bytes()
        swap(case.query, x=[",".join(map(str, row))])
        swap(case.body, rows=[row], inputs=[tensor], outputs=[], file=file, version=1, target="species")
