"""Brings a database up to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config

from app.db.engine import Database


def migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with database.engine.begin() as connection:
        if connection.dialect.name == "sqlite":
            # The driver opens no transaction for DDL, so a crash would leave half a schema.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
