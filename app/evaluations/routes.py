from typing import Annotated

from fastapi import APIRouter, Query

from app.db.pages import Page, PageRequest
from app.evaluations import service
from app.evaluations.schemas import EvaluationOrder, EvaluationRequest, StoredEvaluation
from app.web.dependencies import CurrentDatabase, CurrentPool

router = APIRouter(prefix="/models/{model}/evaluations", tags=["evaluations"])


@router.post("", status_code=201)
async def evaluate_model(pool: CurrentPool, model: str, request: EvaluationRequest) -> StoredEvaluation:
    """Score the model on a dataset that has its columns and labels."""
    return await pool.run(service.create, EvaluationOrder(model=model, dataset_id=request.dataset_id))


@router.get("")
def list_evaluations(
    database: CurrentDatabase, model: str, page: Annotated[PageRequest, Query()]
) -> Page[StoredEvaluation]:
    return service.list_page(database, model, page)
