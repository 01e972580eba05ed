"""What Prometheus sees. Requests are this process's own; the queue, fits and drift are the service's."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from app.db.engine import Database
from app.db.outages import OUTAGES
from app.jobs import statistics
from app.monitoring.drift import drift_gauges
from app.predictions.cache import ModelCache
from app.worker import heartbeats

_REQUEST_BOUNDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


class ServiceMetrics:
    def __init__(self, database: Database, models: ModelCache) -> None:
        self._database, self._models = database, models
        self._registry = registry = CollectorRegistry()
        requests = Counter(
            "pnpe_http_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        times = Histogram(
            "pnpe_http_request_seconds",
            "Time to answer.",
            ["method", "route"],
            buckets=_REQUEST_BOUNDS,
            registry=registry,
        )
        self._series = cache(
            lambda method, route, status: (
                requests.labels(method, route, status),
                times.labels(method, route),
            )
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        requests, times = self._series(method, route, status)
        requests.inc()
        times.observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "pnpe_model_cache_bytes", "What the loaded models count for.", self._models.size
        )
        try:
            shared = list(self._from_database())
        except OUTAGES:
            shared = []
        yield GaugeMetricFamily("pnpe_database_up", "Whether the database answered.", bool(shared))
        yield from shared

    def _from_database(self) -> Iterator[Metric]:
        figures = statistics.read(self._database)
        jobs = GaugeMetricFamily("pnpe_jobs", "Stored jobs.", labels=["status"])
        for status, count in figures.jobs.items():
            jobs.add_metric([status], count)
        yield jobs
        yield GaugeMetricFamily("pnpe_queue_depth", "Jobs that wait for a trainer.", figures.jobs["queued"])
        yield GaugeMetricFamily(
            "pnpe_queue_wait_seconds", "Age of the oldest queued job.", figures.longest_wait
        )
        yield GaugeMetricFamily(
            "pnpe_trainers", "Live training slots.", len(heartbeats.alive(self._database))
        )
        buckets = [(floatToGoString(bound), fits) for bound, fits in figures.fits_within.items()]
        yield HistogramMetricFamily(
            "pnpe_fit_seconds", "Time to train a model.", buckets, figures.fit_seconds
        )
        yield from drift_gauges(self._database)
