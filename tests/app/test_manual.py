"""The commands in the README and the docs do what the text says."""

import csv
import io
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.app.samples import ROOT
from tests.app.server import ok

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="runs curl")

# What installs or starts the service. The `server` fixture stands in for it.
SETTING_UP = re.compile(r"^(make |pip |docker |pnpe (serve|worker)|\. \.venv).*\n", re.MULTILINE)


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


def commands(page, holding=""):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return SETTING_UP.sub("", "".join(block for block in blocks if holding in block))


def answers(server, script, folder=ROOT):
    """What each curl prints, after whatever pnpe printed before it."""
    programs = (
        'curl() { command curl --fail --write-out "\f" "$@"; }\n'
        f'python() {{ {shlex.quote(sys.executable)} "$@"; }}\n'
        f'pnpe() {{ {shlex.quote(sys.executable)} -m pnpe "$@"; }}\n'
    )
    script = programs + script.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
    environment = server.environment | {"PNPE_URL": str(server.base_url), "no_proxy": "*"}
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split("\f")[:-1]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def check_iris_predictions(text):
    rows = rows_of(text)
    assert len(rows) == 150
    assert sum(row["prediction"] == row["species"] for row in rows) >= 140


def test_the_readme_goes_from_a_file_to_a_prediction(server, checkout):
    others = ok(server.get("/models", params={"name": "iris", "limit": 1000}))["items"]
    for other in sorted(others, key=lambda model: model["live"]):  # the README counts on a free name
        assert server.delete(f"/models/{other['id']}").status_code == 204
    job, prediction, model, scored = answers(server, commands("README.md"), checkout)
    assert '"status":"succeeded"' in job
    assert '"predictions":["setosa"]' in prediction
    assert json.loads(model)["certificate"]["converged"]
    check_iris_predictions(scored)
    [posted] = answers(server, commands("docs/training.md", "curl"))
    assert json.loads(posted)["predictions"] == ["virginica", "setosa"]


def test_the_tutorial(server, checkout):
    printed, rolled_back = answers(server, commands("docs/tutorial.md"), checkout)
    cut = ok(server.get("/models/defaults"))["cut"]
    assert (cut["aim"], cut["label"]) == ("recall", "yes")
    decisions = rows_of((checkout / "decisions.csv").read_text())
    often_late = [row for row in decisions if int(row["late_payments"]) > 2]
    assert often_late
    for row in often_late:
        assert "late_payments" in (row["reason_1"], row["reason_2"])
    assert set(re.findall(r"(?m)^(\w+) +0\.\d\d +yes", printed)) == {"amount", "channel"}
    assert re.search(r"0\.2 +setosa *\n.* versicolor *\n.* virginica", printed), "the demo's three flowers"
    check_iris_predictions((checkout / "predictions.csv").read_text())
    assert ok(server.get("/models/flowers@2"))["search"]["best"]
    assert ok(server.get("/models/widths"))["task"] == "regression"
    assert 0 < sum(row["prediction"] == "-1" for row in rows_of((checkout / "oddities.csv").read_text())) < 20
    prediction = json.loads(printed.splitlines()[-1])
    assert prediction["predictions"] == ["setosa"]
    assert prediction["probabilities"][0][0] > 0.5
    assert (json.loads(rolled_back)["version"], json.loads(rolled_back)["live"]) == (1, True)


def test_the_overrides_of_the_data_page(server, tmp_path):
    (tmp_path / "sales.csv").write_bytes("postcode;prix é\n75001;1,250\n13001;-999\n".encode("cp1252"))
    [answer] = answers(server, commands("docs/data.md", "curl"), tmp_path)
    postcode, price = json.loads(answer)["columns"]
    assert postcode["type"] == "categorical"
    assert (price["name"], price["max"], price["missing"]) == ("prix é", 1.25, 1)


@pytest.mark.skipif(not shutil.which("svm-predict"), reason="runs LIBSVM's svm-predict")
def test_the_exports_page(server, iris, tmp_path):
    server.train(iris, target="species", name="exported")
    script = commands("docs/export.md").replace("models/iris/", "models/exported/")
    _, imported, _, _ = answers(server, script, tmp_path)
    assert json.loads(imported)["name"] == "iris-copy"
    assert (tmp_path / "labels").read_text() == "0\n"
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)
    assert subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path) == b"setosa\n"


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_python_examples(server, checkout, monkeypatch, page):
    monkeypatch.chdir(checkout)
    script = "".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    names = {}
    exec(script.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}"), names)
    assert names["model"].predict([[5.1, 3.5, 1.4, 0.2]]).tolist() == ["setosa"]
