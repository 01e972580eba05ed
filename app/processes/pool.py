"""The API's end of the pool: hands an order to an idle process and awaits its receipt."""

import asyncio
import threading
from collections.abc import AsyncIterable, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from structlog.contextvars import get_contextvars

from app.db.engine import Database
from app.errors import Problem, Relayed
from app.processes.children import Child
from app.processes.orders import Envelope, Lane, Order, Receipt, Reply
from app.scratch import ScratchFolder
from app.settings import Settings
from pnpe.errors import TooLarge

# Orders at once. Parsed, a large body takes over ten times its size, so those take turns.
_WIDTHS: dict[Lane, int] = {"files": 2, "rows": 1, "many_rows": 1}
_PROCESSES = sum(_WIDTHS.values())
_NICENESS = 5  # a trainer's, and from the start: a new process spends seconds on its imports
# For an unwanted order to end by itself, which saves its process, and then to undo what it began to store.
_FINISH_SECONDS, _UNDO_SECONDS = 0.3, 1.0


class TaskFolder(ScratchFolder):
    """The files of one order."""

    def __init__(self) -> None:
        super().__init__()
        self.input, self.output = Path(self.name, "input"), Path(self.name, "output")
        self.input_bytes = 0

    async def receive(self, chunks: AsyncIterable[bytes], check: Callable[[bytes], None] | None) -> None:
        def write(chunk: bytes) -> int:
            if check is not None:
                check(chunk)
            return file.write(chunk)

        with self.input.open("wb") as file:
            async for chunk in chunks:
                self.input_bytes += await asyncio.to_thread(write, chunk)


class Pool:
    """One process starts at once, and more only when orders overlap."""

    def __init__(self, settings: Settings, database: Database, on_receipt: Callable[[Receipt], None]) -> None:
        self._settings, self._on_receipt = settings.for_child(database.url), on_receipt
        self._lanes = {lane: asyncio.Semaphore(width) for lane, width in _WIDTHS.items()}
        # Its own threads, so that waiting holds up no other request. Half are for unwanted orders.
        self._threads = ThreadPoolExecutor(2 * _PROCESSES)
        self._lock = threading.Lock()
        self._children: list[Child] = []
        self._idle = [self._start()]
        self._closed = False

    async def run(self, order: Order, folder: TaskFolder) -> Receipt:
        """Cancelling this stops the work."""
        envelope = Envelope(
            kind=type(order).__name__,
            order=order.model_dump(mode="json"),
            input=folder.input,
            output=folder.output,
            log=get_contextvars(),
        )
        async with self._lanes[order.lane(folder.input_bytes)]:
            child = self._take()
            asked = self._threads.submit(_ask, child, envelope)
            try:
                reply = await asyncio.wrap_future(asked)
            except asyncio.CancelledError:
                threading.Thread(target=self._abandon, args=[child, asked], daemon=True).start()
                raise
            self._put_back(child, is_usable=bool(reply))
        if not reply:
            raise TooLarge(
                "reader_died", "The process that read it died, most likely for lack of memory. Send less."
            )
        outcome = Reply.model_validate_json(reply).outcome
        if isinstance(outcome, Problem):
            raise Relayed(outcome)
        self._on_receipt(outcome)
        return outcome

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._children:
                child.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _take(self) -> Child:
        """The one that worked last, since it has the most loaded."""
        with self._lock:
            while self._idle:
                if (child := self._idle.pop()).alive:
                    return child
                child.stop()
            return self._start()

    def _put_back(self, child: Child, is_usable: bool) -> None:
        with self._lock:
            if is_usable and len(self._idle) < _PROCESSES:
                self._idle.append(child)
                return
        child.stop()
        with self._lock:
            if not (self._closed or any(each.alive for each in self._children)):
                self._idle.append(self._start())

    def _abandon(self, child: Child, asked: Future[str]) -> None:
        has_finished = bool(wait([asked], _FINISH_SECONDS).done)
        if not has_finished:
            child.interrupt()
            wait([asked], _UNDO_SECONDS)
        self._put_back(child, is_usable=has_finished and child.alive)

    def _start(self) -> Child:
        child = Child("app.tasks", self._settings)
        child.lower_priority(_NICENESS)
        self._children = [child, *(each for each in self._children if each.alive)]
        return child


def _ask(child: Child, envelope: Envelope) -> str:
    child.send(envelope.model_dump_json())
    return child.receive()
