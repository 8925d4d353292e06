"""Fast optimisers, kernel machines and validated models for coal-mine gas hazards."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firedamp.errors import InputError
    from firedamp.models.estimators import AFTTransformerLSSVR, AFTTransformerSVC
    from firedamp.saved.model_file import load
    from firedamp.tables.reader import read_table

__all__ = ["AFTTransformerLSSVR", "AFTTransformerSVC", "InputError", "load", "read_table"]

# Imported on first use, so that each subpackage loads only the libraries that it needs.
_HOMES = {
    "AFTTransformerLSSVR": "models.estimators",
    "AFTTransformerSVC": "models.estimators",
    "InputError": "errors",
    "load": "saved.model_file",
    "read_table": "tables.reader",
}
_SUBPACKAGES = ("benchmark", "explain", "factors", "optimize", "svm", "transformer")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"firedamp.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return importlib.import_module(f"firedamp.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("firedamp")
    raise AttributeError(f"module 'firedamp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
