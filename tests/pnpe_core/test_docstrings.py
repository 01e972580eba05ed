import doctest
import importlib
import pkgutil

import pytest

import pnpe_core

MODULES = [found.name for found in pkgutil.walk_packages(pnpe_core.__path__, "pnpe_core.")]


def test_every_public_name_has_an_example():
    assert [name for name in pnpe_core.__all__ if ">>>" not in getattr(pnpe_core, name).__doc__] == []


@pytest.mark.filterwarnings("error")
def test_the_examples_run():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > len(pnpe_core.__all__)
    assert sum(result.failed for result in results) == 0
