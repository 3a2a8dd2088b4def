"""Imports run one way."""

import ast
import graphlib
from pathlib import Path

import nsmfast

PACKAGE = Path(nsmfast.__file__).parent


def imports():
    """For each module, the modules of the package that it imports when it loads."""
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = {module: set() for module in files}
    for module, path in files.items():
        for node in ast.parse(path.read_text("utf-8")).body:
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                whole = f"{node.module}.{alias.name}"
                graph[module] |= {whole if whole in files else node.module} & files.keys() - {
                    "nsmfast"
                }
    return graph


def test_no_cycles_and_the_model_imports_none_of_its_users():
    graph, reached = imports(), {}
    for module in graphlib.TopologicalSorter(graph).static_order():
        reached[module] = graph[module].union(*(reached[name] for name in graph[module]))
    assert "nsmfast._validation" in reached["nsmfast._model"]
    assert all(name.startswith("nsmfast._") for name in reached["nsmfast._model"])
