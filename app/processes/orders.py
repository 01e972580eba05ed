"""The messages between the API and its pool. What is large travels in files beside them."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from app.db.engine import Database
from app.errors import Problem
from app.settings import Settings

Lane = Literal["files", "rows", "many_rows"]


@dataclass(frozen=True)
class Context:
    """What an order works with."""

    database: Database
    settings: Settings
    input: Path  # what the caller sent
    output: Path  # the answer's body, which the API passes on unread


class Receipt(BaseModel):
    """Describes the output."""

    id: str  # of what was made, or of the model that answered
    media_type: str = "application/json"
    filename: str | None = None  # if it is a download
    warnings: list[str] = []
    counts: list[int] = []  # of the rows that the model predicted, which the API records


class Order(BaseModel):
    """Work for the pool. Each kind is listed in `app.tasks`."""

    @abstractmethod
    def run(self, context: Context) -> Receipt: ...

    def lane(self, input_bytes: int) -> Lane:
        """An order waits only for those in its own lane."""
        return "files"


class Envelope(BaseModel):
    kind: str
    order: dict[str, Any]
    input: Path
    output: Path
    log: dict[str, Any]  # the request's id, for the lines that the order logs


class Reply(BaseModel):
    outcome: Receipt | Problem
