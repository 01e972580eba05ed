"""Measures a model's drift."""

from functools import lru_cache

from pydantic_core import to_json

from app.datasets import service as datasets
from app.db.engine import Database
from app.drift import traffic
from app.drift.recorder import Recorder
from app.drift.schemas import ModelDrift, TrafficDrift
from app.models import service as models
from app.processes.orders import Context, Order, Receipt
from pnpe.analysis.drift.monitor import DriftMonitor

MOST_MONITORED = 50  # models in /metrics


class DriftOrder(Order):
    model: str
    dataset_id: str

    def run(self, context: Context) -> Receipt:
        model_id = models.find_id(context.database, self.model)
        model = models.load(context.database, model_id)
        drift = model.drift(datasets.load(context.database, self.dataset_id), "The dataset")
        context.output.write_bytes(to_json(ModelDrift(model_id=model_id, **drift)))
        return Receipt(id=model_id)


def of_traffic(database: Database, recorder: Recorder, reference: str, hours: int) -> TrafficDrift:
    model_id = models.find_id(database, reference)
    recorder.flush()
    return of_stored_traffic(database, model_id, hours)


def of_stored_traffic(database: Database, model_id: str, hours: int) -> TrafficDrift:
    monitor, since = _monitor(database, model_id), traffic.hour_of(hours)
    drift = monitor.report(traffic.total(database, model_id, since, monitor.size))
    return TrafficDrift(model_id=model_id, since=since, **dict(drift))


@lru_cache(2 * MOST_MONITORED)
def _monitor(database: Database, model_id: str) -> DriftMonitor:
    """Apart from the models' own cache, so that a scrape pushes none out of it."""
    return DriftMonitor(models.load(database, model_id).predictors)
