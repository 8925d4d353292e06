"""Imports point down."""

import ast
from pathlib import Path

import firedamp

LAYERS = [
    "errors _blas _figure _files _lanes _numba _threads _validation",
    "optimize transformer svm",
    "models explain evaluate factors",
    "tables store limits",
    "saved study report",
    "cli __main__ __init__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_from_a_higher_layer():
    root = Path(firedamp.__file__).parent
    edges = {
        (path.relative_to(root).parts[0].removesuffix(".py"), name.split(".")[1])
        for path in root.rglob("*.py")
        for name in imported(path)
        if name.startswith("firedamp.")
    }
    assert ("cli", "study") in edges
    assert [edge for edge in edges if LEVEL[edge[0]] < LEVEL[edge[1]]] == []
