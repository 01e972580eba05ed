from fastapi import APIRouter, Request, Response

from app.cuts.schemas import CutRequest
from app.cuts.service import CutOrder
from app.models.schemas import Model
from app.web.delegating import delegate

router = APIRouter(tags=["models"])


@router.post("/models/{model}/cuts", status_code=201, response_model=Model)
async def cut_model(request: Request, model: str, body: CutRequest) -> Response:
    """Add the next version: this model with another cut, and its metrics at that cut. Nothing is trained."""
    return (await delegate(request, CutOrder(model=model, asked=body))).created("/models")
