"""Connections to the one database that holds all state."""

import json
from pathlib import Path

from sqlalchemy import URL, create_engine, event, make_url
from sqlalchemy.dialects import postgresql as postgresql_dialect
from sqlalchemy.dialects import sqlite as sqlite_dialect
from sqlalchemy.orm import Session, sessionmaker

from app.db import postgresql, sqlite
from app.db.base import Base
from app.settings import Settings


class Database:
    def __init__(self, settings: Settings) -> None:
        self.folder = None  # the data folder, if the database is in it
        if settings.database_url is None:
            self.folder = settings.data_dir.resolve()
            url = URL.create("sqlite", database=str(self.folder / "pnpe.sqlite"))
        else:
            url = make_url(settings.database_url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.file = Path(url.database or "").resolve() if self.is_sqlite else None
        if not self.is_sqlite:
            url = postgresql.with_defaults(url)
        self.url = url.render_as_string(hide_password=False)
        self.engine = create_engine(
            url,
            pool_pre_ping=True,
            pool_size=5,
            max_overflow=50 if self.is_sqlite else 10,
            json_serializer=_strict_json,
            hide_parameters=True,  # users' data stays out of the log
        )
        event.listen(self.engine, "connect", sqlite.configure if self.is_sqlite else postgresql.configure)
        self.transaction = sessionmaker(self.engine, expire_on_commit=False).begin

    def close(self) -> None:
        self.engine.dispose()


def insert(session: Session, table: type[Base]) -> sqlite_dialect.Insert | postgresql_dialect.Insert:
    """An INSERT that takes ON CONFLICT."""
    is_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite_dialect.insert(table) if is_sqlite else postgresql_dialect.insert(table)


def _strict_json(value: object) -> str:
    """PostgreSQL refuses NaN and infinity, which an answer would show as null anyway."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))
