"""The API's end: hands a task to an idle reading process and awaits its answer."""

import asyncio
import json
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import LifoQueue
from typing import BinaryIO, TypeVar, get_type_hints

from pydantic import BaseModel
from structlog.contextvars import get_contextvars

from app.db.engine import Database
from app.errors import Problem, Relayed
from app.processes.children import Child
from app.scratch import Scratch
from app.settings import Settings
from pnpe.errors import TooLarge

Order = TypeVar("Order", bound=BaseModel)
Answer = TypeVar("Answer", bound=BaseModel)

PROCESSES = 2


class TaskFolder(Scratch):
    """A folder for the files of one task."""

    def __init__(self) -> None:
        super().__init__()
        self.input, self.output = Path(self.name, "input"), Path(self.name, "output")

    async def receive(self, file: BinaryIO) -> None:
        with self.input.open("wb") as copy:
            await asyncio.to_thread(shutil.copyfileobj, file, copy, 1 << 20)


class Pool:
    """One process starts at once; a second only when two tasks overlap."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings.for_child(database.url)
        # Its own threads, so that waiting tasks hold up no other request.
        self._threads = ThreadPoolExecutor(PROCESSES)
        self._children: dict[int, Child] = {}
        self._idle: LifoQueue[int] = LifoQueue()
        for number in reversed(range(PROCESSES)):
            self._idle.put(number)
        self._child(0)

    async def run(self, task: Callable[[Database, Settings, Order], Answer], order: Order) -> Answer:
        """`task` is a module's function whose last parameter is called `order`."""
        name = f"{task.__module__}:{task.__name__}"
        line = json.dumps({"task": name, "order": order.model_dump(mode="json"), "log": get_contextvars()})
        reply = await asyncio.wrap_future(self._threads.submit(self._ask, line))
        if "problem" in reply:
            raise Relayed(Problem.model_validate(reply["problem"]))
        return get_type_hints(task)["return"].model_validate(reply["answer"])

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for child in list(self._children.values()):
            child.stop()

    def _ask(self, line: str) -> dict[str, object]:
        number = self._idle.get()
        try:
            child = self._child(number)
            child.send(line)
            if reply := child.receive():
                return json.loads(reply)
            child.stop()
            raise TooLarge(
                "reader_died",
                "Reading the file ended its process, most likely for lack of memory. Send less.",
            )
        finally:
            self._idle.put(number)

    def _child(self, number: int) -> Child:
        if number not in self._children or not self._children[number].alive:
            self._children[number] = Child("app.tasks", self._settings)
        return self._children[number]
