"""One pool of threads for the whole package, and BLAS held to one thread while a fit uses it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")

_MOST_THREADS = 1024


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="pnpe")  # threads start only on demand


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)  # a forked child inherits no threads


def for_each(task: Callable[[Item], object], items: Sequence[Item], threads: int) -> None:
    """Run the task on every item, in order, on up to `threads` threads of which the caller's is one."""
    if threads == 1 or len(items) == 1:
        for item in items:
            task(item)
        return
    waiting = deque(items)

    def work() -> None:
        try:
            while True:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                task(item)
        finally:
            waiting.clear()  # after a failure the other threads start nothing new

    helpers = [pool().submit(work) for _ in range(min(threads, len(items)) - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        errors = [helper.exception() for helper in started]
    for error in filter(None, errors):
        raise error


_blas_limit = threading.Lock()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is process-wide, and only the thread that set it can lift it, so one fit holds it."""
    if not _blas_limit.acquire(blocking=False):
        yield
        return
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_limit.release()
