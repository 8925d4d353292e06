"""Methods and problems from the words of a command line, where ``module:name`` is the user's own."""

import importlib
import re
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from firedamp.benchmark import suites
from firedamp.benchmark.problem import Problem
from firedamp.errors import InputError
from firedamp.optimize import METHODS
from firedamp.tables.names import find_name


def _load(reference: str) -> Any:
    """``module:name`` or ``path/file.py:name``. As under ``python -m``, a module may be in the current folder."""
    module, _, name = reference.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))  # it stays, since the module may import its neighbours later
    importlib.invalidate_caches()
    try:
        return reduce(getattr, name.split("."), importlib.import_module(module))
    except (ImportError, AttributeError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(f"Cannot load {reference}: {error}") from error


def methods(words: list[str]) -> dict[str, Any]:
    """By name; all of ours if there are no words. A class is called with no arguments."""
    found = {}
    for word in dict.fromkeys(words or METHODS):
        if ":" not in word:
            name = find_name(word, list(METHODS), "method")
            found[name] = METHODS[name]
            continue
        method, name = _load(word), word.rpartition(":")[2]
        # One that shares its name with another goes by its whole reference.
        found[word if name in found or name in METHODS else name] = method() if isinstance(method, type) else method
    return found


def _interval(bounds: list[str]) -> tuple[float, float]:
    try:
        low, high = map(float, bounds)
    except ValueError as error:
        raise InputError("A function of your own needs --bounds=LOW,HIGH, unless it is a Problem.") from error
    return low, high


def problems(words: list[str], dimension: int, bounds: list[str]) -> list[Any]:
    """The classic six if there are no words. ``bbob`` is all of its functions, and ``f8`` one of them."""
    found, uses_bounds = list[Any](), False
    for word in dict.fromkeys(words or suites.CLASSIC):
        if word.lower() == "bbob":
            found += suites.bbob(dimension)
        elif re.fullmatch(r"f\d+", word):
            found += suites.bbob(dimension, [int(word[1:])])
        elif ":" not in word:
            found += suites.classic(dimension, [find_name(word, suites.CLASSIC, "test function")])
        elif callable(own := _load(word)):
            found.append(Problem(word.rpartition(":")[2], own, [_interval(bounds)] * dimension))
            uses_bounds = True
        else:
            found += own if isinstance(own, list) else [own]
    if bounds and not uses_bounds:
        raise InputError("--bounds is for a plain function of your own. These problems have their own bounds.")
    return found
