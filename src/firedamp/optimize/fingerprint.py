"""A hash of a value's contents that is the same in every process, by which a checkpoint knows its problem."""

import hashlib
import pickle
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from firedamp.errors import InputError

_PREFIX = "sha256:"


class _Canonical(pickle._Pickler):
    """Equal values pickle alike, whatever the order of their sets and dicts and whichever of their parts are shared."""

    def memoize(self, value: Any) -> None:
        # Only what may contain itself is remembered.
        if not isinstance(value, str | bytes | tuple):
            super().memoize(value)  # type: ignore[misc]

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return "set", *sorted(map(fingerprint, value))
        if type(value) is dict and all(isinstance(key, str) for key in value):
            return "dict", *sorted(value.items())
        if isinstance(value, np.ndarray | np.generic) and not np.ma.isMaskedArray(value):
            contents = value.tolist() if value.dtype.hasobject else value.tobytes()
            return "array", str(value.dtype), value.shape, contents
        return None


def _by_name(tree: Any) -> Any:
    """Functions and classes by name, since a lambda cannot be pickled."""
    return jax.tree.map(lambda leaf: getattr(leaf, "__qualname__", leaf), tree)


def fingerprint(value: Any) -> str:
    digest = hashlib.sha256()
    _Canonical(SimpleNamespace(write=digest.update), protocol=4).dump(_by_name(value))
    return _PREFIX + digest.hexdigest()


def matches(value: Any, stored: str) -> bool:
    """Files of release 0.1.0 hold joblib's hashes, which have no prefix."""
    if stored.startswith(_PREFIX):
        return fingerprint(value) == stored
    try:
        import joblib
    except ImportError as error:
        raise InputError("This checkpoint was begun by firedamp 0.1.0. Install joblib to resume it.") from error
    return joblib.hash(_by_name(value)) == stored
