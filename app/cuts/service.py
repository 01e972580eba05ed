"""Stores a model again, with another cut."""

import time

from pydantic_core import to_json

from app.cuts.schemas import CutRequest
from app.db import blobs
from app.ids import new_id
from app.models import promotion
from app.models import service as models
from app.processes.orders import Context, Order, Receipt
from app.specification import StoredReport


class CutOrder(Order):
    model: str
    asked: CutRequest

    def run(self, context: Context) -> Receipt:
        database, model_id, promote = context.database, new_id("mdl"), self.asked.promote
        earlier = models.load(database, models.find_id(database, self.model))
        model = earlier.with_threshold(**self.asked.model_dump(exclude={"promote"}))
        fields = dict(model.report)
        fields["request"] = fields["request"].model_copy(update={"promote": promote})
        fields["warnings"] = [text for text in model.warnings if not text.startswith("Not promoted")]
        model.report = report = StoredReport(**fields)
        with blobs.staged(database, model.export()) as blob_id, database.transaction() as session:
            turn = promotion.take_turn(promotion.lock(session, str(report.request.name))) if promote else 0
            models.register(session, model_id, report, blob_id, promotion_turn=turn)
        time.sleep(models.NAME_SECONDS * promote)
        context.output.write_bytes(to_json(models.get(database, model_id)))
        return Receipt(id=model_id)
