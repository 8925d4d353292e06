"""Record what is needed to repeat a run."""

import hashlib
import platform
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from firedamp._files import PathLike
from firedamp.study.options import Options
from firedamp.study.results import InputFile, Provenance

_LIBRARIES = ("firedamp", "jax", "flax", "optax", "numba", "numpy", "scipy", "scikit-learn", "pandas")
_RECORDED_APART = ("table", "path", "validate", "limits", "seed")


def _hashed(path: PathLike) -> InputFile:
    with open(path, "rb") as file:
        return InputFile(Path(path).name, hashlib.file_digest(file, "sha256").hexdigest())


def inputs(options: Options) -> dict[str, PathLike]:
    """Return the files that a study reads, by their role."""
    paths = {"table": options.table.path}
    if options.validate is not None:
        paths["validate"] = options.validate.path
    if options.limits is not None:
        paths["limits"] = options.limits
    return paths


def provenance(options: Options) -> Provenance:
    settings = asdict(options) | asdict(options.table)
    return Provenance(
        files={role: _hashed(path) for role, path in inputs(options).items()},
        seed=options.seed,
        settings={name: value for name, value in settings.items() if name not in _RECORDED_APART},
        versions={"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES},
    )
