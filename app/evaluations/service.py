"""Scores a model on a dataset, and keeps the result."""

from pydantic_core import to_json
from sqlalchemy.exc import IntegrityError

from app.datasets import service as datasets
from app.db.engine import Database
from app.db.pages import Page, PageRequest, read_page
from app.evaluations.schemas import StoredEvaluation
from app.evaluations.tables import EvaluationRow
from app.ids import new_id
from app.models import service as models
from app.models.tables import ModelRow
from app.processes.orders import Context, Order, Receipt


class EvaluationOrder(Order):
    model: str
    dataset_id: str
    target: str | None = None

    def run(self, context: Context) -> Receipt:
        evaluation = _create(context.database, self)
        context.output.write_bytes(to_json(evaluation))
        return Receipt(id=evaluation.root.id)


def _create(database: Database, order: EvaluationOrder) -> StoredEvaluation:
    model_id = models.find_id(database, order.model)
    evaluation = models.load(database, model_id).compare(
        datasets.load(database, order.dataset_id), "The dataset", order.target
    )
    row = EvaluationRow(
        id=new_id("evl"),
        model_id=model_id,
        dataset_id=order.dataset_id,
        metrics=evaluation.metrics.model_dump(),
        warnings=evaluation.warnings,
    )
    try:
        with database.transaction() as session:
            session.add(row)
    except IntegrityError:  # deleted meanwhile
        raise ModelRow.not_found(order.model) from None
    return _describe(row)


def list_page(database: Database, reference: str, request: PageRequest) -> Page[StoredEvaluation]:
    of_model = EvaluationRow.model_id == models.find_id(database, reference)
    return read_page(database, EvaluationRow, request, _describe, of_model)


def _describe(row: EvaluationRow) -> StoredEvaluation:
    about = {name: getattr(row, name) for name in ("id", "model_id", "dataset_id", "created_at", "warnings")}
    return StoredEvaluation.model_validate(about | row.metrics)
