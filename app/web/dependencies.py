"""Gives routes the parts of the running service."""

from typing import Annotated, Any

from fastapi import Depends, Request

from app.db.engine import Database
from app.settings import Settings


def from_runtime(part: str) -> Any:
    """A field of `app.runtime.Runtime`, which lies above the resources because it holds their parts."""

    async def get(request: Request) -> object:
        return getattr(request.app.state.runtime, part)

    return Depends(get)


CurrentDatabase = Annotated[Database, from_runtime("database")]
CurrentSettings = Annotated[Settings, from_runtime("settings")]
