from fastapi import APIRouter, FastAPI
from fastapi.responses import RedirectResponse

router = APIRouter(include_in_schema=False)


@router.get("/")
def home() -> RedirectResponse:
    return RedirectResponse("/openapi.json")


def install(app: FastAPI) -> None:
    app.include_router(router)
