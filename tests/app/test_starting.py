"""A start that cannot work says why in one line, and one that can cleans up first."""

import os
import tempfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app import scratch
from app.jobs.queue import opened
from app.settings import Settings
from pnpe.cli import cli
from pnpe.errors import Unavailable


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("mysql://me:secret@localhost/pnpe", "give postgresql://"),
        ("postgresql://me:secret/pnpe", "its host or port"),
        ("postgres://me:secret", "its host or port"),
        ("postgresql://me:secret@localhost:secret/pnpe", "its host or port"),
        ("postgresql://me:my@secret@localhost/pnpe", "write an @ in the password as %40"),
        ("postgresql://me:my@secret/too@localhost/pnpe", "write an @ in the password as %40"),
        ("postgresql://me:secret@localhost", "it names no database"),
        ("postgresql://me:secret@localhost/?sslmode=require", "it names no database"),
        ("sqlite:///:memory:", "give postgresql://"),
        ("sqlite:///file:secret?mode=memory&uri=true", "give postgresql://"),
    ],
)
def test_a_url_that_will_not_do_gets_one_line_without_its_password(url, advice):
    result = CliRunner().invoke(cli, ["worker"], env={"PNPE_DATABASE_URL": url})
    assert result.exit_code == 2
    [line] = result.output.splitlines()
    assert line.startswith(f"PNPE_DATABASE_URL: {advice}")
    assert "secret" not in line


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me@team:a%40b/c#d@localhost/pnpe?application_name=a@b",
        "postgresql:///pnpe?host=/run/postgresql",
        "postgres://me:secret@[::1]:5432/pnpe",
    ],
)
def test_an_unusual_url_is_taken(url):
    assert Settings(database_url=url).database_url == url


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"data_dir": "table.csv/data"}, "PNPE_DATA_DIR.*Not a directory"),
        ({"database_url": "sqlite:///none/pnpe.sqlite"}, "PNPE_DATABASE_URL.*No such file"),
        ({"database_url": "sqlite:///table.csv"}, "PNPE_DATABASE_URL.*not a database"),
        ({"database_url": "sqlite:///."}, "PNPE_DATABASE_URL.*unable to open"),
    ],
)
def test_a_file_that_cannot_be_a_database_is_refused_and_left_alone(tmp_path, monkeypatch, settings, words):
    monkeypatch.chdir(tmp_path)
    (table := tmp_path / "table.csv").write_text("x,y\n" * 100)
    table.chmod(0o644), tmp_path.chmod(0o755)
    with pytest.raises(Unavailable, match=words), opened(Settings(**settings)):
        pass
    assert table.read_text() == "x,y\n" * 100
    assert [path.stat().st_mode & 0o777 for path in (table, tmp_path)] == [0o644, 0o755]


def test_the_sweep_takes_only_what_a_dead_process_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in ("pnpe-scratch-dead", "pnpe-scratch-old", "pnpe-scratch-new", "pnpe-data"):
        (tmp_path / name).mkdir()
    (tmp_path / "pnpe-scratch-link").symlink_to("pnpe-data")
    os.utime(tmp_path / "pnpe-scratch-old", (0, 0))
    with scratch.ScratchFolder() as busy:
        for folder in (busy, "pnpe-scratch-dead", "pnpe-data"):
            (tmp_path / folder / "input").touch()
        scratch.sweep()
        assert set(os.listdir(tmp_path)) == {
            Path(busy).name,
            "pnpe-scratch-new",
            "pnpe-scratch-link",
            "pnpe-data",
        }
        assert os.listdir(busy) == os.listdir(tmp_path / "pnpe-data") == ["input"]
    assert not Path(busy).exists()
