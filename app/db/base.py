"""What all tables share."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Self

from sqlalchemy import JSON, DateTime, Dialect, MetaData, String, TypeDecorator, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from app.ids import is_id
from pnpe.errors import NotFound, quoted


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, and PostgreSQL answers in its own. This gives UTC for both."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


def now() -> datetime:
    return datetime.now(UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: UtcDateTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
    }


class Resource(Base):
    """A row that users name by id and list in order of creation."""

    __abstract__ = True
    noun: ClassVar[str]

    sequence: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(String(40), unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @classmethod
    def get(cls, session: Session, resource_id: str) -> Self:
        row = session.scalar(select(cls).where(cls.id == resource_id)) if is_id(resource_id) else None
        if row is None:
            raise cls.not_found(resource_id)
        return row

    @classmethod
    def not_found(cls, reference: str) -> NotFound:
        return NotFound(
            f"{cls.noun}_not_found",
            f"There is no {cls.noun} {quoted(reference)}. GET /{cls.noun}s lists those that exist.",
        )
