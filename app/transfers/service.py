"""Writes and reads model files. This runs in a reading process."""

import re

from app.db import blobs
from app.db.engine import Database
from app.ids import new_id
from app.models import service as models
from app.models.schemas import Model
from app.settings import Settings
from app.transfers.schemas import ExportOrder, ExportReceipt, ImportOrder
from pnpe.export import package
from pnpe.export.libsvm import to_libsvm


def export_model(database: Database, settings: Settings, order: ExportOrder) -> ExportReceipt:
    described = models.get(database, order.model)
    model, report = models.load(database, described.id)
    if order.format == "onnx":
        from pnpe.export.onnx import to_onnx  # only this needs the onnx package, which is slow to load

        order.output.write_bytes(to_onnx(model, report))
    else:
        order.output.write_bytes(
            to_libsvm(model) if order.format == "libsvm" else package.pack(model, report)
        )
    filename = f"{re.sub(r'[^A-Za-z0-9_-]+', '_', described.name)}-{described.version}.{order.format}"
    return ExportReceipt(model_id=described.id, filename=filename, warnings=report.cautions())


def import_model(database: Database, settings: Settings, order: ImportOrder) -> Model:
    """Adds the next version of the name. Like any other, it goes live by itself only if it is the first."""
    model, report = package.unpack(order.path.read_bytes(), settings.limits)
    report.request.name, report.request.promote = order.name or report.request.name or "model", False
    model_id = new_id("mdl")
    with blobs.staged(database, model.to_bytes()) as blob_id, database.transaction() as session:
        models.register(session, model_id, blob_id, None, report)
    return models.get(database, model_id)
