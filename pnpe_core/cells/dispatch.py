"""Hands the cells to joblib: to threads, unless the caller has configured another backend."""

from collections.abc import Callable, Iterable

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from pnpe_core.arrays import Floats
from pnpe_core.cells.task import CellResult, CellTask, fit_cell
from pnpe_core.solvers.interface import Resources
from pnpe_core.solvers.memory import ScratchMemory
from pnpe_core.training import share_out


class Dispatcher:
    """A cell has the same threads and memory on every backend, so that its model is the same."""

    def __init__(self, resources: Resources, work: Floats, n_jobs: int | None) -> None:
        backend, configured = get_active_backend(prefer="threads")
        self._is_local = getattr(backend, "supports_sharedmem", False)
        self._streams = backend.supports_return_generator or self._is_local
        lanes, self._shares = share_out(resources, work)
        self._shares.put(share := self._shares.get())
        self._monitor, self._threads, self._bytes = share.monitor, share.threads, share.memory.budget_bytes
        self._n_jobs = lanes if self._is_local else configured or n_jobs or -1
        self.workers = lanes if self._is_local else max(effective_n_jobs(self._n_jobs), 1)

    def run(self, tasks: Iterable[CellTask], receive: Callable[[CellResult], None]) -> None:
        """In any order. Tasks are drawn as workers come free, so few cells' rows are copied at once."""
        calls = (
            delayed(self._fit_here)(task)
            if self._is_local
            else delayed(_fit_elsewhere)(task, self._threads, self._bytes)
            for task in tasks
        )
        return_as = "generator_unordered" if self._streams else "list"
        results = Parallel(self._n_jobs, prefer="threads", batch_size=1, return_as=return_as)(calls)
        try:
            for result in filter(None, results):
                receive(result)
        except BaseException:
            self._monitor.stop("callback")  # joblib does not end its threads
            if self._is_local:
                list(results)
            raise

    def _fit_here(self, task: CellTask) -> CellResult | None:
        share = self._shares.get()
        try:
            if self._monitor.stopped():
                return None
            return fit_cell(task, share.threads, share.memory, lambda _: self._monitor.stopped())
        finally:
            self._shares.put(share)


def _fit_elsewhere(task: CellTask, threads: int, budget_bytes: float) -> CellResult:
    return fit_cell(task, threads, ScratchMemory(budget_bytes), None)
