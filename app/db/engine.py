"""Connections to the one database that holds all state."""

from sqlite3 import Connection

from sqlalchemy import create_engine, event
from sqlalchemy.orm import sessionmaker

from app.settings import Settings


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = settings.database_url or _default_url(settings)
        self.engine = create_engine(self.url, pool_pre_ping=True, pool_size=10, max_overflow=50)
        if self.engine.dialect.name == "sqlite":
            event.listen(self.engine, "connect", _configure_sqlite)
        self.transaction = sessionmaker(self.engine, expire_on_commit=False).begin

    def close(self) -> None:
        self.engine.dispose()


def _default_url(settings: Settings) -> str:
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    return f"sqlite:///{settings.data_dir.resolve() / 'pnpe.sqlite'}"


def _configure_sqlite(connection: Connection, _record: object) -> None:
    connection.execute("PRAGMA busy_timeout=30000")
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")
