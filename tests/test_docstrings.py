"""Every public name has a whole numpydoc docstring. test_docs.py runs the examples."""

import enum
import importlib
import inspect
import re
from pathlib import Path

import pytest

from firedamp import optimize

REFERENCE = (Path(__file__).parents[1] / "docs/reference.md").read_text("utf-8")


def listed_names():
    """Each module of the reference's table, with its names. After `plots.beeswarm`, names are in `plots`."""
    listed = {}
    for package, cell in re.findall(r"^\| `(firedamp[\w.]*)` \| (.*) \|$", REFERENCE.split("## Library")[1], re.M):
        module = package
        for submodule, name in re.findall(r"`(?:(\w+)\.)?(\w+)`", cell):
            module = f"{package}.{submodule}" if submodule else module
            listed.setdefault(module, []).append(name)
    return listed


LISTED = listed_names()
NAMES = [f"{module}.{name}" for module, names in LISTED.items() for name in names if name != "METHODS"]


def sections(thing):
    """The summary, and the text under each heading."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.M)
    return opening.split("\n\n")[0].strip(), dict(zip(rest[::2], rest[1::2], strict=True))


def described(section):
    """The names that have an indented description below them."""
    heads = re.findall(r"^(\S.*?)(?: : .*)?\n {4}\S", section, re.M)
    return {name.strip(" *") for head in heads for name in head.split(",")}


def parameters(thing):
    if inspect.isclass(thing) and issubclass(thing, enum.Enum):
        return set(thing.__members__)
    if inspect.isclass(thing) and (issubclass(thing, Exception) or getattr(thing, "_is_protocol", False)):
        return set()
    return {name for name in inspect.signature(thing).parameters if name != "self" and not name.startswith("_")}


def faults(thing):
    summary, under = sections(thing)
    if not summary.endswith(".") or "\n" in summary:
        yield "needs a summary of one line"
    if isinstance(thing, property):
        return
    documented, wanted = described(under.get("Parameters", "")), parameters(thing)
    if unknown := documented - wanted:
        yield f"describes {sorted(unknown)}, which it does not take"
    if inspect.isclass(thing):
        documented |= described(under.get("Attributes", ""))
    if missing := wanted - documented:
        yield f"does not describe {sorted(missing)}"
    if inspect.isfunction(thing):
        if re.match(r"(The|An?|Each|One)\b", summary):
            yield "must open with what it does"
        if inspect.signature(thing).return_annotation is not None and not described(under.get("Returns", "")):
            yield "does not describe what it returns"


def own_methods(kind):
    """Public methods and properties, but for those inherited from other libraries."""
    names = {name for base in kind.__mro__ if base.__module__.startswith("firedamp") for name in vars(base)}
    members = {name: inspect.getattr_static(kind, name) for name in sorted(names) if not name.startswith("_")}
    members = {name: getattr(member, "__func__", member) for name, member in members.items()}
    return {name: one for name, one in members.items() if inspect.isfunction(one) or isinstance(one, property)}


@pytest.mark.parametrize("module", LISTED)
def test_the_reference_lists_all_that_a_module_exports(module):
    assert set(getattr(importlib.import_module(module), "__all__", ())) <= set(LISTED[module])


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_gives_its_purpose_parameters_return_value_and_an_example(name):
    module, _, attribute = name.rpartition(".")
    thing = getattr(importlib.import_module(module), attribute)
    members = {attribute: thing, **(own_methods(thing) if inspect.isclass(thing) else {})}
    assert [f"{member} {fault}" for member, one in members.items() for fault in faults(one)] == []
    assert ">>>" in sections(thing)[1].get("Examples", "")


@pytest.mark.parametrize("method", optimize.METHODS)
def test_an_optimiser_gives_its_equations(method):
    assert re.search(r"::\n\n {4}.*[=+]", inspect.getdoc(optimize.METHODS[method]))
