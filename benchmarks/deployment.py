"""Several APIs and workers on one PostgreSQL, as in production."""

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil

from benchmarks.processes import environment_with, free_port, has_exited, launch

PATIENCE_SECONDS = 600


def until(condition: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("gave up waiting")
        time.sleep(0.05)


class Deployment:
    """Every process starts at once, so on a new database they all try to migrate it."""

    def __init__(self, folder: Path, apis: int, workers: int, slots: int = 0, **settings: object) -> None:
        """`slots` are those inside each API process."""
        self.folder, self._environment = folder, environment_with(settings)
        ports = [free_port() for _ in range(apis)]
        self.clients = [
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE_SECONDS, trust_env=False)
            for port in ports
        ]
        self._commands = {
            f"api-{number}": ["serve", f"--port={port}", f"--workers={slots}"]
            for number, port in enumerate(ports)
        } | {f"worker-{number}": ["worker"] for number in range(workers)}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        for name in self._commands:
            self.start(name)
        return self

    def __exit__(self, *error: object) -> None:
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            process.wait(PATIENCE_SECONDS)
        for client in self.clients:
            client.close()

    def start(self, name: str) -> None:
        self.processes[name] = launch(self._commands[name], self.folder / f"{name}.log", self._environment)

    def await_ready(self) -> None:
        until(lambda: all(self._has_said_ready(name) for name in self.processes))
        for client in self.clients:
            self.ask("GET", "/ready", clients=[client])

    def ask(self, method: str, path: str, clients: list[httpx.Client] | None = None, **options: Any) -> Any:
        """As a careful client does: tries each API in turn until one can answer."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            for client in clients or self.clients:
                with suppress(httpx.TransportError):
                    if (answer := client.request(method, path, **options)).status_code != 503:
                        if answer.is_error:
                            raise RuntimeError(f"{method} {path}: {answer.text}")
                        return answer.json()
            time.sleep(0.2)
        raise TimeoutError(f"no API answered {method} {path}")

    def leftovers(self) -> list[psutil.Process]:
        """Whatever still runs in the folder, including orphans."""
        everyone = psutil.process_iter(["cwd"])
        return [
            each
            for each in everyone
            if each.info["cwd"] == str(self.folder.resolve()) and not has_exited(each)
        ]

    def _has_said_ready(self, name: str) -> bool:
        log = (self.folder / f"{name}.log").read_text()
        if self.processes[name].poll() is not None:
            raise RuntimeError(f"{name} has exited: {log[-3000:]}")
        return '"Ready."' in log
