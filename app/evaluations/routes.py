from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.db.pages import Page, PageRequest
from app.evaluations import service
from app.evaluations.schemas import EvaluationRequest, StoredEvaluation
from app.web.delegating import delegate
from app.web.dependencies import CurrentDatabase

router = APIRouter(prefix="/models/{model}/evaluations", tags=["evaluations"])


@router.post("", status_code=201, response_model=StoredEvaluation)
async def evaluate_model(request: Request, model: str, body: EvaluationRequest) -> Response:
    """Score the model on a dataset that has its columns and labels."""
    order = service.EvaluationOrder(model=model, **dict(body))
    return (await delegate(request, order)).created()


@router.get("")
def list_evaluations(
    database: CurrentDatabase, model: str, page: Annotated[PageRequest, Query()]
) -> Page[StoredEvaluation]:
    return service.list_page(database, model, page)
