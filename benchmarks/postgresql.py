"""A throwaway PostgreSQL server on loopback, and PgBouncer in front of it."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

import psycopg

from benchmarks.processes import free_port


def find_programs() -> Path | None:
    """Debian keeps the server's programs off the PATH."""
    control = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return None if control is None else Path(control).resolve().parent


def find_pgbouncer() -> str | None:
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


# Round robin hands a client another connection for nearly every transaction, as only load otherwise would.
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = md5
auth_file = users
pool_mode = transaction
server_round_robin = 1
default_pool_size = 10
max_client_conn = 500
"""


class Cluster:
    def __init__(self, pooled: bool = False) -> None:
        """If `pooled`, the URLs lead through PgBouncer in transaction mode."""
        if (programs := find_programs()) is None:
            raise FileNotFoundError("This needs PostgreSQL's server; on Debian: apt-get install postgresql")
        self.programs = programs
        self._port, self._password = free_port(), secrets.token_hex(8)
        self._pooler_port = free_port() if pooled else None
        self._pooler: subprocess.Popen[bytes] | None = None
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __enter__(self) -> Self:
        self._folder = Path(mkdtemp(prefix="pnpe-postgresql-"))
        (self._folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=pnpe", "--auth=md5", "--pwfile=password", "-EUTF8", "--no-sync")
        self.start()
        if self._pooler_port:
            self._start_pooler(self._pooler_port)
        return self

    def __exit__(self, *error: object) -> None:
        if self._pooler:
            self._pooler.kill()
            self._pooler.wait()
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

    def create_database(self, direct: bool = False) -> str:
        """Its URL. A `direct` one goes past the pooler."""
        name = f"pnpe_{secrets.token_hex(4)}"
        server = f"postgresql://pnpe:{self._password}@127.0.0.1"
        with psycopg.connect(f"{server}:{self._port}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}:{self._port if direct else self._pooler_port or self._port}/{name}"

    def _start_pooler(self, port: int) -> None:
        (self._folder / "users").write_text(f'"pnpe" "{self._password}"')
        (self._folder / "pgbouncer.ini").write_text(_PGBOUNCER.format(server_port=self._port, port=port))
        command = [find_pgbouncer() or "pgbouncer", "--quiet", "pgbouncer.ini"]
        self._pooler = subprocess.Popen(command, cwd=self._folder, user=self._user)
        while self._pooler.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                return
            time.sleep(0.05)
        raise RuntimeError("PgBouncer has exited")

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self.programs / program), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True)
