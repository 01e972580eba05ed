"""The commands that are clients of a running service."""

import csv
import io
import json
import os
import pty
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
from typer.testing import CliRunner

from pnpe import __version__, load
from pnpe.cli import cli
from tests.app.samples import IRIS, ROOT, noise, two_clusters
from tests.app.server import ok, until

EXAMPLE = ROOT / "examples" / "iris.csv"
ENDLESS = {"params": {"C": 1e6, "gamma": 1, "tol": 1e-12}}


@pytest.fixture
def environment(server):
    return {"PNPE_URL": str(server.base_url), "PNPE_API_KEY": "", "no_proxy": "*"}


@pytest.fixture
def pnpe(environment):
    def run(*arguments, exit_code=0, input=None, **changes):
        done = CliRunner().invoke(
            cli, list(map(str, arguments)), input, env=environment | changes, catch_exceptions=False
        )
        assert done.exit_code == exit_code, done.output
        return done

    return run


def written(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def test_train_then_predict(pnpe):
    trained = pnpe("train", EXAMPLE, "--target", "species", "--name", "cli #1?", "--ignore", "sepal_width")
    assert "Trained cli #1?@1 on 150 rows" in trained.stdout
    assert "pnpe predict 'cli #1?' FILE" in trained.stdout
    assert "\x1b" not in trained.output  # no progress bar in a pipe
    rows = list(csv.DictReader(io.StringIO(pnpe("predict", "cli #1?", EXAMPLE).stdout)))
    assert len(rows) == 150
    assert sum(row["prediction"] == row["species"] for row in rows) >= 140
    assert json.loads(pnpe("predict", "cli #1?@1", EXAMPLE, "--json").stdout)["rows"] == rows
    european = "\ufeff" + IRIS.replace(",", ";").replace(".", ",")
    assert pnpe("predict", "cli #1?", "-", input=european).stdout.startswith("\ufeffsepal_length;")
    parsed = json.loads(pnpe("predict", "cli #1?", "-", "--json", input=european).stdout)["rows"]
    assert [row["score_setosa"] for row in parsed] == [row["score_setosa"] for row in rows]

    [listed] = json.loads(pnpe("models", "--json", "--limit", 1).stdout)
    assert listed["features"] == ["sepal_length", "petal_length", "petal_width"]
    assert "cli #1?@1" in pnpe("models").stdout
    assert listed["request"]["dataset_id"] in pnpe("datasets").stdout


def test_cuts_and_intervals(pnpe, tmp_path):
    file = written(tmp_path / "two.csv", two_clusters("bad", "good"))
    aimed = ["--recipe", "plain", "--positive-class", "bad", "--threshold", "recall=0.9"]
    assert (
        "'bad' from a probability" in pnpe("train", file, "--target", "y", "--name", "cli-cut", *aimed).stdout
    )
    saved = json.loads(pnpe("cut", "cli-cut", "costs=1,3", "--promote", "--json").stdout)
    assert (saved["version"], saved["live"], saved["cut"]["threshold"]) == (2, True, 0.25)
    answer = pnpe("predict", "cli-cut", file, "--threshold", 1e-9, "--interval", 0.5, "--json")
    rows = json.loads(answer.stdout)["rows"]
    assert {row["prediction"] for row in rows} == {"bad"}
    assert "good" in {row["interval"] for row in rows}
    assert "one aim" in pnpe("cut", "cli-cut", "f1=0.5", exit_code=1).stderr


def test_options_win_over_the_config(pnpe, tmp_path):
    file = tmp_path / "latin.csv"
    file.write_bytes(IRIS.replace("species", "espèce").encode("cp1252"))
    config = written(tmp_path / "c.json", {"target": "espèce", "name": "loses", "params": {"C": 7}})
    arguments = "train", file, "--config", config, "--name", "cli-config", "--read", "encoding=cp1252"
    model = json.loads(pnpe(*arguments, "--json").stdout)
    assert (model["name"], model["params"]["C"], model["request"]["target"]) == ("cli-config", 7, "espèce")
    assert "pnpe predict cli-config@2 FILE" in pnpe(*arguments).stdout
    assert json.loads(pnpe(*arguments, "--promote", "--json").stdout)["live"]


def test_search_picks_its_own_grid_unless_the_config_has_one(pnpe, tmp_path):
    arguments = "train", EXAMPLE, "--target", "species", "--name", "cli-search", "--search"
    automatic = json.loads(pnpe(*arguments, "--json").stdout)
    assert len({candidate["params"]["gamma"] for candidate in automatic["search"]["candidates"]}) > 2
    assert automatic["params"]["C"] == automatic["search"]["best"]["C"]
    config = written(tmp_path / "c.json", {"search": {"C": [0.001, 10]}})
    assert "C 10, the best of 2" in pnpe(*arguments, "--config", config).stdout


def test_standard_input_and_params(pnpe, tmp_path):
    config = written(tmp_path / "c.json", {"params": {"C": 7, "degree": 2}})
    params = "--param", "C=3", "--param", "kernel=poly", "--param=probability=true", "--config", config
    arguments = "train", "-", "--target=species", "--name=piped", "--json", *params
    chosen = json.loads(pnpe(*arguments, input=IRIS).stdout)["params"]
    assert [chosen[name] for name in ("C", "kernel", "degree", "probability")] == [3, "poly", 2, True]
    assert pnpe("predict", "piped", "-", input=IRIS).stdout == pnpe("predict", "piped", EXAMPLE).stdout
    assert "on 150 rows" in pnpe("evaluate", "piped", "-", input=IRIS).stdout
    assert "--param" in pnpe("train", EXAMPLE, "--param", "C", exit_code=2).stderr
    assert pnpe("--version").stdout == f"pnpe {__version__}\n"


def test_novelty_is_evaluated_against_labels(pnpe):
    setosas = "".join(line.rpartition(",")[0] + "\n" for line in IRIS.splitlines()[:51])
    pnpe("train", "-", "--task=novelty", "--name=setosas", "--param=nu=0.1", input=setosas)
    labelled = IRIS.replace("setosa", "normal")
    printed = pnpe("evaluate", "setosas", "-", "--target=species", input=labelled).stdout
    assert "recall 100.0% on 150 rows; 95% range: ROC AUC" in " ".join(printed.split())


def test_export_import_promote_and_delete(pnpe, iris_model, tmp_path):
    pnpe("export", iris_model["id"], tmp_path / "m.pnpe")
    assert load(tmp_path / "m.pnpe").classes == iris_model["classes"]
    assert "Imported moved@1" in pnpe("import", tmp_path / "m.pnpe", "--name=moved").stdout
    piped = pnpe("export", "moved").stdout_bytes
    assert not json.loads(pnpe("import", "-", "--json", input=piped).stdout)["live"]
    assert pnpe("promote", "moved", 2).stdout == "moved@2 is live.\n"
    assert json.loads(pnpe("promote", "moved@1", "--json").stdout)["live"]
    assert (
        json.loads(pnpe("delete", "moved", "--json", exit_code=1).stdout)["error"]["code"] == "model_is_live"
    )
    pnpe("delete", "moved@2")
    pnpe("promote", "moved@2", exit_code=1)
    pnpe("promote", "moved", exit_code=2)
    pnpe("export", "no-such-model", tmp_path / "m.pnpe", exit_code=1)
    assert load(tmp_path / "m.pnpe").classes, "a failed export leaves the earlier file"


def test_a_refusal_exits_with_1_and_leaves_nothing(pnpe, server):
    before = ok(server.get("/datasets"))
    done = pnpe("train", EXAMPLE, "--target", "specis", "--json", exit_code=1)
    assert "Did you mean 'species'?" in done.stderr
    assert json.loads(done.stdout)["error"]["code"] == "unknown_column"
    assert ok(server.get("/datasets")) == before
    assert pnpe("predict", "no-such-model", EXAMPLE, exit_code=1).stdout == ""


def test_a_failed_job_exits_with_1(pnpe, tmp_path):
    overflow = {"scale": "none", "params": {"kernel": "poly", "degree": 900, "gamma": 100}}
    config = written(tmp_path / "c.json", overflow)
    done = pnpe("train", EXAMPLE, "--target", "species", "--config", config, "--json", exit_code=1)
    assert json.loads(done.stdout)["error"]["code"] == "training_failed"


@pytest.mark.parametrize("config", ["{", "[]", '{"params": {"C": NaN}}', '{"dataset_id": "ds"}'])
def test_a_wrong_config_exits_with_2(pnpe, tmp_path, config):
    assert (
        "--config" in pnpe("train", EXAMPLE, "--config", written(tmp_path / "c", config), exit_code=2).stderr
    )


def test_without_a_service_it_says_how_to_start_one(pnpe):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        [line] = pnpe("demo", exit_code=3, PNPE_URL=url).stderr.splitlines()
    assert url in line
    assert "pnpe serve" in line
    assert "PNPE_URL" in pnpe("jobs", exit_code=2, PNPE_URL="no address").stderr


def test_a_finished_job_cannot_be_cancelled(pnpe, server, iris):
    job = server.ended(ok(server.submit(iris, target="species", name="cli-done"), 202))
    assert "already succeeded" in pnpe("cancel", job["id"], exit_code=1).stderr


def on_a_terminal(environment, *arguments):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "pnpe", *map(str, arguments)],
        env=os.environ | environment | {"TERM": "xterm", "COLUMNS": "120"},
        stdout=theirs,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background run ignores it
    )
    os.close(theirs)
    return process, open(ours, "rb", buffering=0)


def rest_of(screen):
    shown = b""
    with screen, suppress(OSError):  # Linux's way to say that the program has gone
        while piece := screen.read(4096):
            shown += piece
    return shown.decode(errors="replace")


def test_users_text_is_neither_markup_nor_escapes(pnpe, environment, server, tmp_path):
    retitle = "\x1b]0;owned\x07"
    file = written(tmp_path / "rows.csv", two_clusters(f"a{retitle}", "[/bold]"))
    assert "[red]x[blink]:smile:@1" in pnpe("train", file, "--target=y", "--name=[red]x[blink]:smile:").stdout
    assert "[red]x[blink]:smile:@1" in pnpe("models").stdout

    assert retitle in pnpe("predict", "[red]x[blink]:smile:", file).stdout  # a pipe gets the data unchanged
    process, screen = on_a_terminal(environment, "predict", "[red]x[blink]:smile:", file)
    shown = rest_of(screen)
    assert process.wait() == 0
    assert "a\\x1b]0;owned" in shown
    assert retitle not in shown


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pnpe", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "httpx", "fastapi", "pydantic", "sqlalchemy"}


def test_progress_on_a_terminal_and_cancelling(pnpe, environment, server, iris, tmp_path):
    file, config = written(tmp_path / "noise.csv", noise(20_000)), written(tmp_path / "c.json", ENDLESS)
    process, screen = on_a_terminal(environment, "train", file, "--target", "y", "--config", config)
    try:
        until(lambda: b"gap" in screen.read(65536))
        waiting = ok(server.submit(iris, target="species"), 202)
        assert waiting["id"] in pnpe("jobs").stdout
        assert json.loads(pnpe("cancel", waiting["id"], "--json").stdout)["status"] == "cancelled"
    finally:
        process.send_signal(signal.SIGINT)
    assert "was cancelled" in rest_of(screen)
    assert process.wait() == 130
    assert [job["status"] for job in json.loads(pnpe("jobs", "--json", "--limit=2").stdout)] == [
        "cancelled"
    ] * 2
