"""Writes and reads model files."""

import re
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

import pnpe
from app.db import blobs
from app.ids import is_model_name, new_id
from app.models import service as models
from app.processes.orders import Context, Order, Receipt
from app.specification import StoredReport
from pnpe.errors import Invalid
from pnpe.files import ExportFormat

BINARY = "application/octet-stream"

_IMPORTED = "This model was imported. Its metrics and certificate are its file's own, and were not checked."


class ExportOrder(Order):
    model: str
    format: ExportFormat
    target: str | None = None

    def run(self, context: Context) -> Receipt:
        described = models.get(context.database, self.model)
        model = models.load(context.database, described.id).of_target(self.target)
        context.output.write_bytes(model.export(format=self.format))
        filename = f"{re.sub(r'[^A-Za-z0-9_-]+', '_', described.name)}-{described.version}.{self.format}"
        warnings = model.report.prediction_warnings()
        return Receipt(id=described.id, media_type=BINARY, filename=filename, warnings=warnings)


class ImportOrder(Order):
    """Adds the next version of the name. Like any other, it goes live by itself only if it is the first."""

    name: str | None

    def run(self, context: Context) -> Receipt:
        model = pnpe.Model.from_bytes(context.input.read_bytes(), context.settings.limits)
        model.report = report = _as_stored(model.describe(), self.name)
        database, model_id = context.database, new_id("mdl")
        with blobs.staged(database, model.export()) as blob_id, database.transaction() as session:
            models.register(session, model_id, report, blob_id)
        context.output.write_bytes(to_json(models.get(database, model_id)))
        return Receipt(id=model_id)


def _as_stored(report: dict[str, Any], name: str | None) -> StoredReport:
    name = name or report["request"]["name"] or ""
    report["request"] |= {"name": name if is_model_name(name) else "model", "promote": False}
    report["comparison"] = None  # its versions were another service's
    report["warnings"] = list(dict.fromkeys([*report["warnings"], _IMPORTED]))
    try:
        return StoredReport.model_validate(report)
    except ValidationError:
        raise Invalid(
            "invalid_model", "The model's report has the wrong form. Save the model again."
        ) from None
