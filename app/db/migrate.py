"""Brings a database up to this release's schema. Any number of processes may do so at once."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import func, select

from app.db import sqlite
from app.db.engine import Database
from pnpe.errors import Unavailable

_LOCK = int.from_bytes(b"pnpe")


def migrate(database: Database) -> None:
    if database.file:
        sqlite.prepare(database.file, database.folder)
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with database.engine.begin() as connection:
        if database.is_sqlite:
            # The driver opens no transaction for DDL, so a crash would leave half a schema.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            detail = (
                f"A later release of pnpe has upgraded this database, so this one cannot use it. {error}."
            )
            raise Unavailable("database_too_new", detail) from None
