"""The examples in the docstrings run as they stand, and show what they print."""

import doctest
import functools
import importlib
import importlib.util
import inspect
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


def public_calls():
    """Yield each public function, class and method, by its name.

    A method without a docstring is for the package's own use. The reference leaves it out too.
    """
    for module in (nsmfast, nsmfast.analysis, nsmfast.export, nsmfast.plot):
        for name in module.__all__:
            if callable(call := getattr(module, name)):
                yield from with_methods(f"{module.__name__}.{name}", call)
    if importlib.util.find_spec("sklearn"):
        yield from with_methods("NSMRegressor", nsmfast.sklearn.NSMRegressor)


def with_methods(name, call):
    yield name, call
    for own, method in inspect.getmembers(call, inspect.isroutine) if inspect.isclass(call) else ():
        is_ours = (getattr(method, "__module__", None) or "").startswith("nsmfast")
        if isinstance(method, functools.cached_property):  # newer Pythons give these a module too
            continue
        if is_ours and method.__doc__ and (own == "__call__" or not own.startswith("_")):
            yield f"{name}.{own}", method


def test_every_public_call_has_an_example():
    calls = dict(public_calls())
    assert {"nsmfast.NSM.bounds", "nsmfast.NARX.fit", "nsmfast.Trend.__call__"} <= calls.keys()
    parser = doctest.DocTestParser()
    assert not [name for name, call in calls.items() if not parser.get_examples(call.__doc__)]
