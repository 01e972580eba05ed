"""The drift of live traffic, as gauges. The series are few, however many models and columns there are."""

from collections.abc import Iterable

from prometheus_client.core import GaugeMetricFamily, Metric

from app.db.engine import Database
from app.drift import service, traffic
from pnpe.analysis.drift.report import Shift
from pnpe.errors import NotFound

_MOST_COLUMNS = 10  # of each model
_MODEL = ["model", "version"]


def drift_gauges(database: Database) -> Iterable[Metric]:
    rows, drifted, columns, distance, has_drifted = gauges = [
        GaugeMetricFamily(f"pnpe_drift_{name}", meaning, labels=_MODEL + more)
        for name, meaning, more in (
            ("rows", "Rows predicted in the last day.", []),
            ("columns_drifted", "How many of their columns have drifted.", []),
            ("column_distance", "Distance from training, of the furthest columns.", ["column"]),
            ("predictions_distance", "Distance of the predictions from the held-out ones.", []),
            ("predictions_drifted", "Whether the predictions have drifted.", []),
        )
    ]
    since = traffic.hour_of(traffic.USUAL_HOURS)
    for model_id, name, version in traffic.latest_models(database, since, service.MOST_MONITORED):
        try:
            drift = service.of_stored_traffic(database, model_id, traffic.USUAL_HOURS)
        except NotFound:  # deleted meanwhile
            continue
        labels = [name, str(version)]
        rows.add_metric(labels, drift.rows)
        drifted.add_metric(labels, sum(column.drifted for column in drift.columns))
        furthest = sorted(drift.columns, key=Shift.rank, reverse=True)
        for column in furthest[:_MOST_COLUMNS]:
            columns.add_metric([*labels, column.name], column.distance or 0)
        if drift.predictions.distance is not None:
            distance.add_metric(labels, drift.predictions.distance)
            has_drifted.add_metric(labels, drift.predictions.drifted)
    return gauges
