"""Write results as strict JSON."""

import dataclasses
import json
import math
from typing import Any

import numpy as np

from firedamp.study.results import INLINE
from firedamp.tables.columns import Column


def _plain(value: Any) -> Any:
    """Give a dict for a record, a list for an array, a name for a column, and ``None`` for NaN, which JSON lacks."""
    if isinstance(value, Column):
        return value.name
    if dataclasses.is_dataclass(value):
        keys = {}
        for field in dataclasses.fields(value):
            part = _plain(getattr(value, field.name))
            if field.metadata != INLINE:
                keys[field.name] = part
            elif part is not None:
                keys.update(part)
        return keys
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(record: object, ascii_only: bool = False) -> str:
    return json.dumps(_plain(record), ensure_ascii=ascii_only, indent=1, allow_nan=False)
