"""A throwaway PostgreSQL server on loopback."""

import os
import secrets
import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

import psycopg

from benchmarks.processes import free_port


def find_programs() -> Path | None:
    """Debian keeps the server's programs off the PATH."""
    control = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return None if control is None else Path(control).resolve().parent


class Cluster:
    def __init__(self) -> None:
        if (programs := find_programs()) is None:
            raise FileNotFoundError("This needs PostgreSQL's server; on Debian: apt-get install postgresql")
        self.programs = programs
        self._port, self._password = free_port(), secrets.token_hex(8)
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __enter__(self) -> Self:
        self._folder = Path(mkdtemp(prefix="pnpe-postgresql-"))
        (self._folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=pnpe", "--auth=md5", "--pwfile=password", "-EUTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self) -> None:
        # A zone that is not UTC shows up any time that depends on it. No test cuts the power, so no fsync.
        options = f"-p {self._port} -h 127.0.0.1 -k '' -c timezone=Asia/Tokyo -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self, mode: str = "immediate") -> None:
        """`immediate` is a crash, which the next start has to recover from; `fast` is orderly."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def create_database(self) -> str:
        """Its URL."""
        name = f"pnpe_{secrets.token_hex(4)}"
        server = f"postgresql://pnpe:{self._password}@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self.programs / program), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True)
