"""The examples in the docstrings run as they stand, and show what they print."""

import doctest
import importlib
import importlib.util
import pkgutil
import re
import shutil
import sys

import pytest

import nsmfast

# What an example needs if it holds this text.
EXTRAS = {"plot": "matplotlib", "casadi": "casadi", "pandas": "pandas"}


def modules():
    for found in pkgutil.walk_packages(nsmfast.__path__, "nsmfast."):
        if ".kernels." in found.name:
            continue  # they hold no examples, and some need another processor
        if found.name == "nsmfast.sklearn" and not importlib.util.find_spec("sklearn"):
            continue
        yield importlib.import_module(found.name)


DOCSTRINGS = [
    docstring
    for module in modules()
    for docstring in doctest.DocTestFinder().find(module, globs={})
    if docstring.examples
]


@pytest.mark.parametrize("docstring", DOCSTRINGS, ids=lambda docstring: docstring.name)
def test_an_example_shows_what_it_prints(docstring, tmp_path, monkeypatch):
    source = "".join(example.source for example in docstring.examples)
    for text, package in EXTRAS.items():
        if text in source:
            pytest.importorskip(package)
    for compiler in re.findall(r'\.check\("(\w+)"', source):
        if not shutil.which(compiler):
            pytest.skip("no C compiler")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    failures = []
    doctest.DocTestRunner(verbose=False).run(docstring, out=failures.append)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
    assert not failures, "".join(failures)
