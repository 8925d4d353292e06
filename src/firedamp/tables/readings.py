"""A column of cells as numbers in one unit."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute

from firedamp.errors import InputError, quoted
from firedamp.tables import numbers, text, units
from firedamp.tables.numbers import AT_LEAST, AT_MOST, Number

# Python holds True equal to 1, so the one that came first would stand for both. The others cannot be compared at all.
_TAKEN_AS_TEXT = (bool, np.bool_, list, dict, set, np.ndarray)


class Readings(NamedTuple):
    """What each cell of a column says.

    Attributes
    ----------
    values : the number, or the bound of a cell such as ``<20``. NaN for a gap and where ``unreadable``.
    least, most : the extremes that the cell allows: 0.6 and 0.8 for ``0.6/0.8``, and -inf and 20 for ``<20``.
    unreadable : the cell is filled, but not with one number.
    stated_unit, in_stated_unit : a unit that the table gave where there was none to convert it to, and which
        cells it applies to.
    """

    values: np.ndarray
    least: np.ndarray
    most: np.ndarray
    unreadable: np.ndarray
    stated_unit: str
    in_stated_unit: np.ndarray


def distinct_cells(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's index among the distinct cells, and those cells."""
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = pd.Series([str(cell) if isinstance(cell, _TAKEN_AS_TEXT) else cell for cell in cells], dtype=object)
    codes, distinct = pd.factorize(cells.where(cells.notna(), ""))
    return codes, list(distinct)


def as_floats_if_plain(cells: pd.Series, decimal: str) -> pd.Series:
    """The usual case, in one vectorised call. The functions below then have nothing left to parse."""
    if not isinstance(cells.dtype, pd.StringDtype) or decimal == ",":
        return cells
    texts = pyarrow.array(cells.array)
    if pyarrow.compute.any(empty := pyarrow.compute.equal(texts, "")).as_py():
        texts = pyarrow.compute.if_else(empty, None, texts)
    try:
        return pd.Series(np.asarray(texts.cast(pyarrow.float64())), cells.index, name=cells.name, copy=False)
    except pyarrow.ArrowInvalid:
        return cells


def holds_numbers(cells: pd.Series) -> bool:
    """Numbers are most of its filled cells, or most of its distinct ones: stray words do not make it text."""
    if cells.dtype.kind in "iuf":
        return True
    codes, distinct = distinct_cells(cells)
    filled = np.array([not text.is_gap(cell) for cell in distinct], bool)
    numeric = np.array([numbers.parse(cell) is not None for cell in distinct], bool)
    counts, words = np.bincount(codes), filled & ~numeric
    return bool(counts[numeric].sum() >= counts[words].sum() or numeric.sum() > 2 * words.sum())


def prevailing_unit(cells: pd.Series) -> str:
    """The commonest unit, if at least half of the column's numbers state one."""
    if cells.dtype.kind in "iuf":
        return ""
    codes, distinct = distinct_cells(cells)
    counts: Counter[str] = Counter()
    for cell, count in zip(distinct, np.bincount(codes).tolist(), strict=True):
        if number := numbers.parse(cell):
            counts[number.unit] += count
    bare = counts.pop("", 0)
    return counts.most_common(1)[0][0] if counts and counts.total() >= bare else ""


def read_column(cells: pd.Series, decimal: str, header_unit: str, usual_unit: str, wanted_unit: str) -> Readings:
    """Read the cells in ``wanted_unit`` or, if that is empty, as they were typed.

    A number that states no unit is in ``header_unit``, or else in ``usual_unit``. ``decimal`` is the table's decimal
    mark, for cells that their own column leaves in doubt.
    """
    bare_unit = header_unit or usual_unit
    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(np.float64, na_value=np.nan)
        infinite = np.isinf(values)
        values = _converted(np.where(infinite, np.nan, values), bare_unit, wanted_unit, f"Column {cells.name!r}")
        stated_unit = "" if wanted_unit else bare_unit
        return Readings(values, values, values, infinite, stated_unit, ~np.isnan(values) & bool(stated_unit))

    codes, distinct = distinct_cells(cells)
    singles = [numbers.parse(cell) for cell in distinct]
    mark = numbers.prevailing_mark(singles) or decimal
    table = np.full((len(distinct), 3), np.nan)  # value, least and most
    in_unit: dict[str, list[int]] = {}

    def place(index: int) -> str:
        return f"Row {cells.index[np.argmax(codes == index)]}, column {cells.name!r}"

    for index, number in enumerate(singles):
        if number is not None:
            if number.ambiguous and not mark and number.mark == ",":
                raise InputError(
                    f"{place(index)}: {distinct[index]!r} could be {number.value:g} or {number.value * 1000:g}. "
                    "Say which mark is the decimal one with --decimal."
                )
            value = _value(number, mark)
            table[index] = (
                value,
                -np.inf if number.bound == AT_MOST else value,
                np.inf if number.bound == AT_LEAST else value,
            )
            in_unit.setdefault(number.unit or bare_unit, []).append(index)
        elif (several := numbers.parse_several(distinct[index])) and len({part.unit for part in several}) == 1:
            unit, parts = several[0].unit or bare_unit, [_value(part, mark) for part in several]
            table[index, 1:] = min(parts), max(parts)
            in_unit.setdefault(unit, []).append(index)

    if not header_unit:
        for index in _bare_but_like_another_unit(table[:, 0], singles, usual_unit):
            table[index, 0], singles[index] = np.nan, None
    for unit, indices in in_unit.items():
        where = place(indices[0]) if unit != bare_unit else f"Column {cells.name!r}"
        table[indices] = _converted(table[indices], unit, wanted_unit, where)
    stated = [] if wanted_unit else [unit for unit in in_unit if unit]
    if not all(units.are_same(unit, stated[0]) for unit in stated):
        raise InputError(
            f"Column {cells.name!r} mixes the units {quoted(stated)}, and nothing says which is its own. "
            "Convert it to one."
        )
    in_stated_unit = np.isin(np.arange(len(distinct)), [index for unit in stated for index in in_unit[unit]])
    if stated and (odd := _out_of_scale(table[:, 0], in_stated_unit)).any():
        index = int(odd.argmax())
        raise InputError(
            f"{place(index)}: {distinct[index]!r} is far from the numbers that have no unit. "
            "State their unit in the header."
        )
    unreadable = [number is None and not _is_empty(cell) for number, cell in zip(singles, distinct, strict=True)]
    values, least, most = table[codes].T
    return Readings(values, least, most, np.array(unreadable, bool)[codes], "".join(stated[:1]), in_stated_unit[codes])


def _bare_but_like_another_unit(values: np.ndarray, cells: list[Number | None], usual_unit: str) -> list[int]:
    """Below "12 mmH2O" a bare 25 is more likely in mmH2O than in the usual Pa, and so is no definite number."""
    bare = [index for index, cell in enumerate(cells) if cell and not cell.unit and cell.value > 0]
    doubtful = []
    for unit in {cell.unit for cell in cells if cell and cell.unit} if bare and usual_unit else ():
        typed = [cell.value for cell in cells if cell and cell.unit == unit and cell.value > 0]
        if typed and units.can_convert(unit, usual_unit):
            scales = np.abs(np.append(np.median(typed), units.convert(np.median(typed), unit, usual_unit)))
            to_typed, to_converted = np.abs(np.log(values[bare] / scales[:, None]))
            doubtful += [bare[place] for place in np.flatnonzero(to_typed < to_converted - 1e-6)]
    return doubtful


def _out_of_scale(values: np.ndarray, with_unit: np.ndarray) -> np.ndarray:
    """Among bare numbers, 650 kPa may be in their unit, but not if they are 0.4 and 0.5."""
    sizes = np.abs(values)
    bare = sizes[~with_unit & (sizes > 0)]
    return (
        with_unit
        & (sizes > 0)
        & (len(bare) > 0)
        & ((sizes > 10 * bare.max(initial=0)) | (sizes < bare.min(initial=np.inf) / 10))
    )


def _is_empty(cell: Any) -> bool:
    return text.is_gap(cell) and text.key(cell) not in text.FORMULA_ERRORS


def _value(number: Number, decimal: str) -> float:
    marks_thousands = number.ambiguous and decimal not in ("", number.mark)
    return round(number.value * 1000) if marks_thousands else number.value


def _converted(values: np.ndarray, source: str, target: str, where: str) -> np.ndarray:
    try:
        return units.convert(values, source, target) if source and target else values
    except InputError as error:
        raise InputError(f"{where}: {error}. Mend the unit, or give the reading in {target}.") from error
