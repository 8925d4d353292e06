"""Choose the columns that a model may learn from, and code them."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from firedamp.errors import InputError
from firedamp.evaluate.disguise import is_target_in_disguise
from firedamp.tables import columns
from firedamp.tables.cells import Cells
from firedamp.tables.columns import Column
from firedamp.tables.encoder import MAX_INPUTS

_LARGEST_READING = 1e100


class Features(NamedTuple):
    """``values`` and ``stray`` are (row, column). A stray cell has a word or a code where a number belongs."""

    columns: list[Column]
    values: np.ndarray
    stray: np.ndarray
    left_out: dict[str, str]


def require_readings(name: str, values: np.ndarray) -> None:
    if (np.abs(values) > _LARGEST_READING).any():
        raise InputError(f"{name!r} has a value beyond {_LARGEST_READING:g}, which is no reading. Empty that cell.")


def choose(
    cells: Cells, y: np.ndarray, reserved: Mapping[str, str], keep: Collection[str], limited: Sequence[Column]
) -> Features:
    """``y`` has an integer type for grades. ``reserved`` says why some columns are left out; ``keep`` overrides."""
    candidates, left_out = columns.choose(cells, reserved, keep, limited)
    if len(candidates) > MAX_INPUTS:
        raise InputError(
            f"The table has {len(candidates):,} feature columns; the limit is {MAX_INPUTS}. "
            "Leave some out with --ignore."
        )
    coded, kept = columns.code(cells, candidates), []
    for index, column in enumerate(candidates):
        values = coded.values[:, index]
        require_readings(column.name, values)
        if column.keys is None:
            is_code = columns.missing_codes(values)
            values[is_code], coded.unreadable[is_code, index] = np.nan, True
        if column.name not in keep and is_target_in_disguise(values, y, classifies=y.dtype.kind == "i"):
            left_out[column.name] = "the target in disguise"
        else:
            kept.append(index)
    if not kept:
        reasons = ", ".join(f"{name} ({why})" for name, why in left_out.items())
        raise InputError(f"No column can be a feature: {reasons}. Name one with --keep.")
    return Features([candidates[k] for k in kept], coded.values[:, kept], coded.unreadable[:, kept], left_out)
