"""SQLite's files: where they are, who may read them, and what a backup or a small disk does to them."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from app.db import blobs
from app.db.engine import Database
from app.db.outages import is_disk_full
from app.jobs.queue import opened
from app.settings import MEGABYTE, Settings
from app.worker import heartbeats


@contextmanager
def database_in(folder, url=None):
    with opened(Settings(data_dir=folder, database_url=url)) as (database, _):
        yield database


def store(database, data):
    with blobs.staged(database, data) as blob_id, database.transaction() as session:
        blobs.keep(session, blob_id)
    return blob_id


def delete(database, blob_id):
    with database.transaction() as session:
        blobs.remove(session, blob_id)
    blobs.give_space_back(database)


def modes(folder):
    return {path.name: path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())}


def size(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


PRIVATE = {"data": 0o700, "pnpe.sqlite": 0o600, "pnpe.sqlite-wal": 0o600, "pnpe.sqlite-shm": 0o600}


def test_only_the_owner_can_read_the_data_folder_also_after_an_upgrade(tmp_path):
    folder = tmp_path / "data"
    with database_in(folder):
        assert modes(folder) == PRIVATE
        for path in (folder, *folder.iterdir()):
            path.chmod(0o755 if path.is_dir() else 0o644)
        with database_in(folder):
            assert modes(folder) == PRIVATE


@pytest.mark.parametrize("by_url", [False, True])
def test_a_folder_that_holds_other_files_keeps_its_mode(tmp_path, by_url):
    (folder := tmp_path / "data").mkdir()
    (folder / "notes").touch()
    folder.chmod(0o755), (folder / "notes").chmod(0o644)
    with database_in(folder, f"sqlite:///{folder}/pnpe.sqlite" if by_url else None):
        assert modes(folder) == PRIVATE | {"data": 0o755, "notes": 0o644}


def test_a_folder_may_have_any_name(tmp_path):
    folder = tmp_path / "why?" / "a%20b #1 @é:"
    with database_in(folder) as database:
        blob_id = store(database, b"kept")
        in_child = Settings(**Settings().for_child(database.url))
        with closing(Database(in_child)) as same, same.transaction() as session:
            assert blobs.read(session, blob_id) == b"kept"
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder}


def test_a_deletion_during_a_backup_holds_up_no_writer(tmp_path, monkeypatch):
    def write_meanwhile(seconds):
        with closing(sqlite3.connect(database.file, timeout=0)) as writer:
            writer.executescript("BEGIN IMMEDIATE; DELETE FROM workers; COMMIT")
        writes.append(seconds)

    with database_in(tmp_path) as database, closing(sqlite3.connect(database.file)) as backup:
        blob_id, writes = store(database, os.urandom(3 * MEGABYTE)), []
        backup.executescript("BEGIN; SELECT count(*) FROM blobs")  # what VACUUM INTO holds
        with monkeypatch.context() as patch:
            patch.setattr("app.db.sqlite.time.sleep", write_meanwhile)
            patch.setattr("app.db.sqlite._READER_SECONDS", 0.2)
            delete(database, blob_id)
        assert writes  # it waited outside of SQLite, without the lock
        assert backup.execute("SELECT count(*) FROM blobs").fetchone() == (1,)
        backup.rollback()
        assert size(tmp_path) > 3 * MEGABYTE
        blobs.remove_abandoned(database)
        assert size(tmp_path) < MEGABYTE


def test_no_deleted_byte_stays_in_the_files(tmp_path):
    with database_in(tmp_path) as database:
        doomed = [store(database, b"ann@example.org" * copies) for copies in (1, 100_000)]
        store(database, b"kept" * 100_000)
        for blob_id in doomed:
            delete(database, blob_id)
        # By another process: closing a file here would drop this one's locks on it.
        found = subprocess.run(["grep", "--count", "-r", "ann@example", tmp_path], capture_output=True)
        assert found.returncode == 1, found.stdout


def fill_a_small_disk(folder):
    def fits(data):
        try:
            return store(database, data)
        except Exception as error:
            if not is_disk_full(error):
                raise

    with database_in(folder / "data") as database:
        for megabytes in (30, 11, 9, 7):
            assert not fits(os.urandom(megabytes * MEGABYTE))
            assert fits(b"small")

        with ThreadPoolExecutor(3) as threads:  # there is room for one
            [first] = filter(None, threads.map(fits, [os.urandom(4 * MEGABYTE)] * 3))
        while fits(os.urandom(200_000)):
            pass
        assert size(folder / "data") > 9 * MEGABYTE
        for number in range(300):
            with database.transaction() as session:
                heartbeats.leave(session, str(number - 1))
            heartbeats.Pulse(database).beat([str(number)])
        blobs.remove_abandoned(database)
        with suppress(OSError):
            (folder / "another program's").write_bytes(bytes(12 * MEGABYTE))
        assert not fits(b"small")
        delete(database, first)  # at the file's start, so that all the rest has to move
        assert size(folder / "data") < 7 * MEGABYTE
        assert fits(os.urandom(MEGABYTE // 2))


def test_a_file_that_is_too_large_for_the_disk_leaves_room_for_small_ones(tmp_path):
    # The disk is mounted in a namespace of the command's own, and goes with it.
    script = 'mount -t tmpfs -o size=12m none "$0" && exec "$@" "$0"'
    on_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*on_disk, "true"]).returncode:
        pytest.skip("needs to mount a file system")
    subprocess.run([*on_disk, sys.executable, "-m", __name__], cwd=Path(__file__).parents[2], check=True)


if __name__ == "__main__":
    fill_a_small_disk(Path(sys.argv[1]))
