"""Predictions for a whole file. This runs in a reading process."""

from pydantic_core import to_json

from app.db.engine import Database
from app.models import service as models
from app.predictions.answers import as_predictions
from app.predictions.schemas import FileOrder, FileReceipt, Predictions
from app.settings import Settings
from pnpe.data import ParsedTable
from pnpe.scoring.output import write_predictions
from pnpe.tables.form import Form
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
    charset = "utf-8"
    with order.output.open("wb") as output:
        if order.answer == "json":
            answer = as_predictions(model_id, model, scored.outputs, warnings)
            output.write(_with_gaps(answer, table.form))
        else:
            charset = write_predictions(output, scored, standard=order.standard_csv)
    return FileReceipt(model_id=model_id, warnings=warnings, charset=charset)


def _with_gaps(answer: Predictions, form: Form) -> bytes:
    """As JSON, with null for each empty row of the file."""
    by_row = {name: getattr(answer, name) for name in ("predictions", "scores", "probabilities")}
    return to_json(dict(answer) | {name: list(form.spread(each)) for name, each in by_row.items() if each})
