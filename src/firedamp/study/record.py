"""What is needed to repeat a run, and results as strict JSON."""

import dataclasses
import hashlib
import json
import math
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from firedamp._files import PathLike
from firedamp.study.options import Options

_LIBRARIES = ("firedamp", "jax", "flax", "optax", "numba", "numpy", "scipy", "scikit-learn", "pandas")


def _file(path: PathLike) -> dict[str, str]:
    with open(path, "rb") as file:
        return {"name": Path(path).name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def inputs(options: Options) -> dict[str, PathLike]:
    paths = {
        "table": options.table.path,
        "validate": options.validate and options.validate.path,
        "limits": options.limits,
    }
    return {role: path for role, path in paths.items() if path}


def repeat_section(options: Options) -> dict[str, Any]:
    settings = {**dataclasses.asdict(options), **dataclasses.asdict(options.table)}
    return {
        "files": {role: _file(path) for role, path in inputs(options).items()},
        "seed": options.seed,
        "settings": {
            name: value
            for name, value in settings.items()
            if name not in ("table", "path", "validate", "limits", "seed")
        },
        "versions": {
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _LIBRARIES},
        },
    }


def plain(value: Any) -> Any:
    """Lists for arrays, and ``None`` for NaN, which JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(results: Any, ascii_only: bool = False) -> str:
    return json.dumps(plain(results), ensure_ascii=ascii_only, indent=1, allow_nan=False)
