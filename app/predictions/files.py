"""Predictions for a whole file. This runs in a reading process."""

from app.db.engine import Database
from app.models import service as models
from app.predictions.answers import as_predictions
from app.predictions.schemas import FileOrder, FileReceipt
from app.settings import Settings
from pnpe.data import ParsedTable
from pnpe.scoring.output import write_predictions
from pnpe.tables.reading import read_table


def predict_file(database: Database, settings: Settings, order: FileOrder) -> FileReceipt:
    """Writes all of the answer before any is sent, so that a fault in the last row is still an error."""
    model_id = models.find_id(database, order.model)
    model = models.load(database, model_id)
    table = read_table(
        order.input.read_bytes(), order.options, settings.limits, model.predictor.schema.expected
    )
    scored, warnings = model.score_table(ParsedTable(table), "The file")
    warnings += table.warnings
    with order.output.open("w", encoding="utf-8", newline="") as output:
        if order.answer == "json":
            output.write(as_predictions(model_id, model, scored.outputs, warnings).model_dump_json())
        else:
            write_predictions(output, scored)
    return FileReceipt(model_id=model_id, warnings=warnings)
