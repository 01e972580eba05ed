"""The cache of machine code."""

import importlib.util
import sys

import pytest

from pnpe_core import jit

HELPER = """
from pnpe_core.jit import inlined
STEP = {step}
UNUSED = {unused}
@inlined
def bump(x):
    return x {sign} STEP
"""
CALLER = """
from helper import bump
from pnpe_core.jit import compiled
@compiled
def twice(x):
    return bump(bump(x))
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Imports the two modules anew. It gives the result for 10, and whether that came from the cache."""

    def run(folders, step=1, sign="+", unused=0):
        monkeypatch.setattr(jit, "cache_folders", lambda: folders)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        for name, text in (
            ("helper", HELPER.format(step=step, sign=sign, unused=unused)),
            ("caller", CALLER),
        ):
            (path := tmp_path / f"{name}.py").write_text(text)
            spec = importlib.util.spec_from_file_location(name, path)
            monkeypatch.setitem(sys.modules, name, module := importlib.util.module_from_spec(spec))
            spec.loader.exec_module(module)
        return module.twice(10), bool(module.twice.stats.cache_hits)

    return run


def test_only_a_change_to_what_is_compiled_compiles_again(fresh, tmp_path):
    folders = [tmp_path / "cache"]
    assert fresh(folders) == (12, False)
    assert fresh(folders, unused=1) == (12, True)
    assert fresh(folders, step=2) == (14, False)
    assert fresh(folders, sign="-") == (8, False)


def test_folders_that_cannot_be_written_are_passed_over(fresh, tmp_path):
    (tmp_path / "file").touch()
    barred, usable = tmp_path / "file" / "cache", tmp_path / "cache"
    assert fresh([barred]) == (12, False)
    assert fresh([barred, usable]) == (12, False)
    assert fresh([barred, tmp_path / "empty", usable]) == (12, True)
