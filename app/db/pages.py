"""Lists, newest first, by a cursor that stays valid while rows come and go."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import InstrumentedAttribute, defer

from app.db.base import Resource
from app.db.engine import Database

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Resource)


class PageRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=50, ge=1, le=1000)
    cursor: str = Field(default="", pattern=r"^[0-9]{0,9}$", description="The last page's `next_cursor`.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


def read_page(
    database: Database,
    table: type[Row],
    request: PageRequest,
    describe: Callable[[Row], Item],
    *conditions: ColumnElement[bool],
    unread: Sequence[InstrumentedAttribute[Any]] = (),
) -> Page[Item]:
    """The `unread` columns are fetched only for a row whose description needs them."""
    query = select(table).where(*conditions).order_by(table.sequence.desc()).limit(request.limit + 1)
    if request.cursor:
        query = query.where(table.sequence < int(request.cursor))
    with database.transaction() as session:
        rows = session.scalars(query.options(*map(defer, unread))).all()
        shown = rows[: request.limit]
        cursor = str(shown[-1].sequence) if len(rows) > len(shown) else None
        return Page(items=[describe(row) for row in shown], next_cursor=cursor)
