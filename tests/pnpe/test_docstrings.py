"""The examples in the docstrings run as they are written."""

import doctest
import importlib

import pytest

import pnpe
from tests.app.samples import ROOT

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "pnpe").rglob("*.py"))
    if ">>> " in path.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples(name, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name.startswith("pnpe.client"):
        monkeypatch.setenv("PNPE_URL", str(request.getfixturevalue("server").base_url))
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert (failed, attempted > 0) == (0, True)


def test_every_public_name_has_a_docstring():
    for name in pnpe.__all__:
        assert getattr(pnpe, name).__doc__, name
    for kind in (pnpe.Model, pnpe.Client):
        assert not [name for name, member in vars(kind).items() if name[0] != "_" and not member.__doc__]
