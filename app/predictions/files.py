"""Predictions for a whole file. This runs in a reading process."""

from app.db.engine import Database
from app.models import service as models
from app.predictions.schemas import FileOrder, FileReceipt
from app.settings import Settings
from pnpe.features.inputs import as_warnings
from pnpe.scoring.output import write_predictions
from pnpe.scoring.scored import Scored
from pnpe.tables.reading import read_table


def predict_file(database: Database, settings: Settings, order: FileOrder) -> FileReceipt:
    """Writes all of the answer before any is sent, so that a fault in the last row is still an error."""
    model_id = models.find_id(database, order.model)
    model, report = models.load(database, model_id)
    table = read_table(order.input.read_bytes(), order.options, settings.limits, model.schema.expected)
    scored = Scored.of(model, table)
    with order.output.open("w", encoding="utf-8", newline="") as output:
        write_predictions(output, scored)
    return FileReceipt(
        model_id=model_id, warnings=report.cautions() + table.warnings + as_warnings(scored.remarks)
    )
