"""Connections to the one database that holds all state."""

import json
from sqlite3 import Connection

from sqlalchemy import create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, sessionmaker

from app.db.base import Base
from app.settings import Settings

# A database that has vanished from the network is noticed in seconds, not in TCP's quarter of an hour.
_POSTGRESQL_OPTIONS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "15000"}


class Database:
    def __init__(self, settings: Settings) -> None:
        url = make_url(settings.database_url or _default_url(settings))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if not self.is_sqlite:
            url = url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_OPTIONS, **url.query})
        self.url = url.render_as_string(hide_password=False)
        self.engine = create_engine(
            url,
            pool_pre_ping=True,
            pool_size=5,
            max_overflow=50 if self.is_sqlite else 10,
            json_serializer=_strict_json,
            hide_parameters=True,  # users' data stays out of the log
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        self.transaction = sessionmaker(self.engine, expire_on_commit=False).begin

    def close(self) -> None:
        self.engine.dispose()


def insert(session: Session, table: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes ON CONFLICT."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def _default_url(settings: Settings) -> str:
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    return f"sqlite:///{settings.data_dir.resolve() / 'pnpe.sqlite'}"


def _strict_json(value: object) -> str:
    """PostgreSQL refuses NaN and infinity, which an answer would show as null anyway."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def _configure_sqlite(connection: Connection, _record: object) -> None:
    connection.execute("PRAGMA busy_timeout=30000")
    connection.execute("PRAGMA journal_size_limit=4194304")
    connection.execute("PRAGMA foreign_keys=ON")
