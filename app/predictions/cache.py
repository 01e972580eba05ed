"""The models that an API process has loaded, and what references to them mean just now."""

import asyncio
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

from cachetools import LRUCache, TTLCache

import pnpe
from app.db.engine import Database
from app.drift.tally import Tally
from app.models import service as models
from app.models.schemas import Model
from app.settings import MEGABYTE, Settings

Result = TypeVar("Result")

_MOST_REFERENCES = 1024
# In memory a model has its arrays twice, once laid out for prediction, and objects around them.
_COPIES, _OVERHEAD_BYTES = 2, MEGABYTE


class Loaded(NamedTuple):
    description: Model  # but for `live`, which may have changed
    model: pnpe.Model
    file_bytes: int
    tally: Tally

    @property
    def scores_per_row(self) -> int:
        if targets := self.description.targets:  # a row's object costs about as much as two scores a target
            return sum(len(each.classes) + 2 for each in targets.values())
        return len(self.description.classes)


class ModelCache:
    """For the event loop only. Requests that need the same thing from the database share one read."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        most = settings.cache_mb * MEGABYTE
        # A model over the limit is kept, alone: each of its predictions would otherwise load it.
        self._models: LRUCache[str, Loaded] = LRUCache(
            most, lambda loaded: min(_COPIES * loaded.file_bytes + _OVERHEAD_BYTES, most)
        )
        self._ids: TTLCache[str, asyncio.Future[str]] = TTLCache(_MOST_REFERENCES, models.NAME_SECONDS)
        self._loading: dict[str, asyncio.Future[Loaded]] = {}

    @property
    def size(self) -> float:
        return self._models.currsize

    async def get(self, reference: str) -> Loaded:
        if (finding := self._ids.get(reference)) is None or (finding.done() and finding.exception()):
            finding = self._ids[reference] = self._read(models.find_id, reference)
        model_id = finding.result() if finding.done() else await asyncio.shield(finding)
        if loaded := self._models.get(model_id):  # a model never changes
            return loaded
        if model_id not in self._loading:
            self._loading[model_id] = self._read(_load, model_id)
            self._loading[model_id].add_done_callback(lambda _: self._keep(model_id))
        return await asyncio.shield(self._loading[model_id])

    def _keep(self, model_id: str) -> None:
        loading = self._loading.pop(model_id)
        if not loading.exception():
            self._models[model_id] = loading.result()

    def _read(self, function: Callable[[Database, str], Result], key: str) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(None, function, self._database, key)


def _load(database: Database, model_id: str) -> Loaded:
    data, description = models.load_file(database, model_id)
    model = models.opened(data, description)
    return Loaded(description, model, len(data), Tally(model))


_load_again = lru_cache(maxsize=1)(_load)


def load_in_pool(database: Database, reference: str) -> Loaded:
    """A process of the pool keeps only the model that it used last."""
    return _load_again(database, models.find_id(database, reference))
