from contextlib import closing

import pytest

from app.db.engine import Database
from app.db.migrate import migrate
from app.settings import Settings
from tests.app.server import Server


@pytest.fixture
def empty_database(tmp_path):
    url = Server.cluster and Server.cluster.create_database()
    with closing(Database(Settings(data_dir=tmp_path, database_url=url))) as database:
        yield database


@pytest.fixture
def database(empty_database):
    """One of the test's own, with no server."""
    migrate(empty_database)
    return empty_database
