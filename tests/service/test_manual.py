"""The commands in the README and the docs do what the text says."""

import csv
import io
import json
import re
import shutil
import subprocess

import pytest

from tests.service.samples import ROOT
from tests.service.server import Server

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="runs curl")


def curl_lines(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return "".join(block for block in blocks if "curl" in block)


def answers(server, script, folder=ROOT):
    """What each curl prints."""
    apart = 'curl() { command curl --noproxy "*" --write-out "\f" "$@"; }\n'
    script = apart + script.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.split("\f")[:-1]


def test_the_readme_goes_from_a_file_to_a_prediction(tmp_path):
    with Server(tmp_path) as server:
        job, prediction, model, scored = answers(server, curl_lines("README.md"))
        [posted] = answers(server, curl_lines("docs/api.md"))
    assert json.loads(job)["status"] == "succeeded"
    assert '"predictions":["setosa"]' in prediction
    assert json.loads(model)["certificate"]["converged"]
    rows = list(csv.DictReader(io.StringIO(scored)))
    assert len(rows) == 150
    assert sum(row["prediction"] == row["species"] for row in rows) >= 140
    assert json.loads(posted)["predictions"] == ["virginica", "setosa"]


def test_the_overrides_of_the_data_page(server, tmp_path):
    (tmp_path / "sales.csv").write_bytes("postcode;prix é\n75001;1,250\n13001;-999\n".encode("cp1252"))
    [answer] = answers(server, curl_lines("docs/data.md"), tmp_path)
    postcode, price = json.loads(answer)["columns"]
    assert postcode["type"] == "categorical"
    assert (price["name"], price["max"], price["missing"]) == ("prix é", 1.25, 1)
