"""Brings a database up to this release's schema. Any number of processes may do so at once."""

import logging
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from app.db import outages
from app.db.engine import Database
from pnpe.errors import Unavailable

logger = logging.getLogger(__name__)

_LOCK = int.from_bytes(b"pnpe")


def migrate(database: Database) -> None:
    if database.is_sqlite:
        _prepare_sqlite(database)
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


def _prepare_sqlite(database: Database) -> None:
    """Both modes are kept in the file: readers need not wait, and deleting shrinks it."""
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        if not connection.exec_driver_sql("PRAGMA auto_vacuum").scalar():
            connection.exec_driver_sql("PRAGMA auto_vacuum=FULL")
            try:
                connection.exec_driver_sql("VACUUM")
            except OperationalError as error:  # it needs room for a copy; the next start tries again
                logger.warning("The database will not shrink when you delete: %s", outages.cause(error))
