import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that PNPE_TEST_DATA names."""
    folder = os.environ.get("PNPE_TEST_DATA")
    if not folder:
        pytest.skip("set PNPE_TEST_DATA to a folder of real data sets")
    assert Path(folder).is_dir(), f"PNPE_TEST_DATA names {folder}, which is not a folder"
    return Path(folder)
