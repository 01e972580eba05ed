"""Real `pnpe` processes on this machine, for tests, the fault run and the serving benchmark."""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment_with(settings: Mapping[str, object]) -> dict[str, str]:
    """No PNPE_* variable but those given."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PNPE_")}
    return environment | {f"PNPE_{name.upper()}": str(value) for name, value in settings.items()}


def launch(arguments: list[str], log: Path, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """Runs in the log's folder."""
    command = [sys.executable, "-m", "pnpe", *arguments]
    with log.open("a") as output:
        return subprocess.Popen(command, cwd=log.parent, env=environment, stdout=output, stderr=output)


def family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def trainers(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    found = []
    for member in family(process):
        with suppress(psutil.Error):
            if "app.worker.trainer" in member.cmdline():
                found.append(member)
    return found


def has_exited(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
