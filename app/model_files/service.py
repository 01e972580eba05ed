"""Writes and reads model files. This runs in a reading process."""

import re
from typing import Any

from pydantic import ValidationError

import pnpe
from app.db import blobs
from app.db.engine import Database
from app.ids import is_model_name, new_id
from app.model_files.schemas import ExportOrder, ExportReceipt, ImportOrder
from app.models import service as models
from app.models.schemas import Model
from app.settings import Settings
from app.specification import StoredReport
from pnpe.errors import Invalid

_IMPORTED = "This model was imported. Its metrics and certificate are its file's own, and were not checked."


def export_model(database: Database, settings: Settings, order: ExportOrder) -> ExportReceipt:
    described = models.get(database, order.model)
    order.output.write_bytes(models.load(database, described.id).export(format=order.format))
    filename = f"{re.sub(r'[^A-Za-z0-9_-]+', '_', described.name)}-{described.version}.{order.format}"
    return ExportReceipt(model_id=described.id, filename=filename, warnings=described.prediction_warnings())


def import_model(database: Database, settings: Settings, order: ImportOrder) -> Model:
    """Adds the next version of the name. Like any other, it goes live by itself only if it is the first."""
    model = pnpe.Model.from_bytes(order.path.read_bytes(), settings.limits)
    model.report = report = _as_stored(model.describe(), order.name)
    model_id = new_id("mdl")
    with blobs.staged(database, model.export()) as blob_id, database.transaction() as session:
        models.register(session, model_id, blob_id, None, report)
    return models.get(database, model_id)


def _as_stored(report: dict[str, Any], name: str | None) -> StoredReport:
    name = name or report["request"]["name"] or ""
    report["request"] |= {"name": name if is_model_name(name) else "model", "promote": False}
    report["warnings"] = list(dict.fromkeys([*report["warnings"], _IMPORTED]))
    try:
        return StoredReport.model_validate(report)
    except ValidationError:
        raise Invalid(
            "invalid_model", "The model's report has the wrong form. Save the model again."
        ) from None
