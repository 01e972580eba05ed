"""Child processes that take orders as lines on standard input, and die with their parent."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue


class Child:
    """The parent's end. `module` runs `serve`."""

    def __init__(self, module: str, settings: dict[str, object]) -> None:
        # -P: a folder called app in the working directory is not ours. Its own group keeps
        # Ctrl-C from the child, so that the parent can wind its work up.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            process_group=0,
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._orders, self._answers = self._process.stdin, self._process.stdout
        self.send(json.dumps(settings))

    @property
    def alive(self) -> bool:
        return self.status is None

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def send(self, line: str) -> None:
        with suppress(BrokenPipeError, ValueError):  # the caller finds out through `alive` or `receive`
            print(line, file=self._orders, flush=True)

    def receive(self) -> str:
        """The next answer; empty if the child has died."""
        with suppress(ValueError):  # closed by `stop`
            return self._answers.readline().strip()
        return ""

    def lower_priority(self, niceness: int) -> None:
        with suppress(OSError):  # it has died, or is that low already
            os.setpriority(os.PRIO_PROCESS, self._process.pid, niceness)

    def interrupt(self) -> None:
        """The child unwinds and exits, as soon as it is back in Python code."""
        self._process.send_signal(signal.SIGUSR1)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        with suppress(BrokenPipeError):
            self._orders.close()


def serve(work: Callable[[Callable[[], str], Callable[[str], None]], None]) -> None:
    """The child's end. `work` gets functions to take an order and to answer. The settings come first."""
    orders: SimpleQueue[str] = SimpleQueue()
    # Anything that a library prints goes to the log, not into an answer.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    answering = threading.Lock()

    def read_orders() -> None:
        for line in sys.stdin.buffer:
            orders.put(line.decode().strip())
        # The pipe closes even when the parent is killed outright. Nobody wants this work any more.
        os._exit(0)

    threading.Thread(target=read_orders, daemon=True).start()
    # A service manager signals every process at once, but it is the parent that hands work back.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with suppress(OSError):  # when memory runs out, Linux ends a child before its parent
        Path("/proc/self/oom_score_adj").write_text("1000")

    def answer(line: str) -> None:
        with answering:
            print(line, file=answers, flush=True)

    try:
        work(orders.get, answer)
    except KeyboardInterrupt:
        os._exit(0)
    except Exception:
        logging.exception("The child process failed")
        os._exit(1)  # a normal exit would wait for the lock that the reading thread holds on stdin
