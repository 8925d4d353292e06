"""Tell which columns are readings, and turn their cells into one array of numbers."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firedamp.errors import InputError, quoted
from firedamp.tables import dates, numbers, text, units
from firedamp.tables.cells import Cells
from firedamp.tables.names import find_name, match_name, repeats_of
from firedamp.tables.row_kinds import DANGER_WORDS, reports_danger

UNSEEN = -1.0
ASIDE = "the row looks like a title, a total or a note"

_TICKED = r"^\s*(?:有|是|√|✓|✔|yes|y\s*$|true|[1-9]|轻|严重|明显)"
_NINES = [99, 99.9, 99.99, 999, 999.9, 999.99, 999.25, 9999, 99_999, 999_999]
_IDENTIFIER_NAME = re.compile(
    r"(?:.*[ _\-.])?(?:id|no\.?|nr\.?|index|idx)|#|n°"
    r"|number|row|serial|sample|record|unnamed.*|column 1|.*(?:序号|编号)"
)


@dataclass(frozen=True)
class Column:
    """A column of the training table.

    One of text has ``keys``, its labels as they are compared, and their ``spellings``. One of numbers has the
    ``unit`` that they were learned in, if anything stated it.
    """

    name: str
    keys: list[str] | None = None
    spellings: list[str] | None = None
    unit: str = ""


class Doubt(NamedTuple):
    """A mask of the rows that may not say what they were read as, and why."""

    rows: np.ndarray
    reason: str


class Coded(NamedTuple):
    """Rows as numbers.

    Attributes
    ----------
    values : (row, column). A number, or a label's place in its column's keys, or ``UNSEEN``; NaN is a gap.
    bounds : (row, column). ``AT_MOST`` or ``AT_LEAST`` for a cell such as ``<20``, which was taken as its bound.
    unreadable : (row, column). The cell has a word, a range or a pair where a number belongs.
    """

    values: np.ndarray
    bounds: np.ndarray
    unreadable: np.ndarray
    doubts: Sequence[Doubt] = ()

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "Coded":
        return cls(values, np.zeros(values.shape, np.int8), np.zeros(values.shape, bool))


def code(
    cells: Cells,
    columns: Sequence[Column],
    optional: Collection[str] = (),
    ignored: Collection[str] = (),
    target: str = "",
) -> Coded:
    """Find each column by name, and read it in its unit. An ``optional`` one that is absent is all gaps.

    ``ignored`` are the training table's other columns, which are known to hide no reading.
    """
    values, bounds, unreadable, _ = Coded.of_numbers(np.full((len(cells), len(columns)), np.nan))
    found = locate([column.name for column in columns], cells.names, optional)
    spare = [name for name in cells.names if name not in found and name not in ignored]
    doubts = [Doubt(cells.aside, ASIDE), *_signs_elsewhere(cells, [*found, target], spare)]
    for index, (column, name) in enumerate(zip(columns, found, strict=True)):
        if name is None:
            continue
        if column.keys is None:
            readings = cells.readings(name, column.unit, learned_as=column.name)
            values[:, index], unreadable[:, index] = readings.values, readings.unreadable
            bounds[np.isinf(readings.least), index] = numbers.AT_MOST
            bounds[np.isinf(readings.most), index] = numbers.AT_LEAST
            if readings.stated_unit and not units.is_customary(readings.stated_unit) and column.name not in optional:
                reason = f"{name} is in {readings.stated_unit}, and the training table stated no unit to convert it to"
                doubts.append(Doubt(readings.in_stated_unit, reason))
        else:
            values[:, index] = _label_codes(cells, name, column.keys)
        for repeat in repeats_of(name, spare, column.unit):
            doubts.append(
                Doubt(_differs(cells, repeat, column, values[:, index]), f"{repeat} repeats {name} and differs")
            )
    return Coded(values, bounds, unreadable, [doubt for doubt in doubts if doubt.rows.any()])


def _label_codes(cells: Cells, name: str, known: list[str]) -> np.ndarray:
    labels, place = cells.labels(name), {key: number for number, key in enumerate(known)}
    return np.array([*(place.get(key, UNSEEN) for key in labels.keys), np.nan])[labels.codes]


def _differs(cells: Cells, name: str, column: Column, first: np.ndarray) -> np.ndarray:
    if column.keys is None:
        readings = cells.readings(name, column.unit)
        second, unreadable = readings.values, readings.unreadable
    else:
        second, unreadable = _label_codes(cells, name, column.keys), np.zeros(len(cells), bool)
    return unreadable | (~np.isnan(second) & ~np.isclose(first, second, rtol=1e-3, atol=0))


def _signs_elsewhere(cells: Cells, found: Sequence[str | None], spare: list[str]) -> Iterator[Doubt]:
    """What the columns that the model does not read have to say about a row."""

    def matching(name: str, pattern: str) -> np.ndarray:
        return cells.column(name).astype("string[pyarrow]").str.contains(pattern, case=False, na=False).to_numpy(bool)

    panels = [panel for panel in cells.panels if set(panel) <= set(spare) and sum(map(cells.holds_numbers, panel)) > 1]
    beside = [name for panel in panels for name in panel]
    for name in cells.names:
        if name in found:
            continue
        if name in beside:
            yield Doubt(matching(name, r"^\W*\d+[.,]\d+\D*$"), f"{name} may belong to a second table")
        elif name in spare and name in cells.unnamed and name != cells.names[0]:  # the first may number the rows
            yield Doubt(matching(name, r"^\W*\d"), f"{name} has a reading but no name")
        elif name in spare and text.key(name) in ("unit", "units", "单位"):
            states_unit = cells.column(name).map(lambda cell: bool(units.expression(text.as_text(cell))))
            yield Doubt(states_unit.to_numpy(bool), f"{name} gives a unit, but not for which column")
        if re.search(DANGER_WORDS, text.folded(name)):
            yield Doubt(matching(name, _TICKED), f"{name} is ticked")
        elif cells.frame[name].dtype.kind not in "biufM" and (mentions := matching(name, DANGER_WORDS)).any():
            reports = mentions & cells.column(name).map(reports_danger).to_numpy(bool)
            yield Doubt(reports, f"{name} reports a sign of danger")


def missing_codes(values: np.ndarray) -> np.ndarray:
    """Mask the readings such as -999 and 9999 that stand for a missing one: those far from all the others."""
    is_nines = np.isin(np.abs(values), _NINES)
    others = values[~is_nines & ~np.isnan(values)]
    if not len(others):
        return np.zeros(len(values), bool)
    return is_nines & ((values < 10 * min(others.min(), 0)) | (values > 10 * max(others.max(), 0)))


def locate(wanted: Sequence[str], names: Sequence[str], optional: Collection[str] = ()) -> list[str | None]:
    """The table's name for each wanted column. No column of the table serves twice."""
    spare = [name for name in names if name not in wanted]
    loose = {name: match_name(name, spare) for name in wanted if name not in names}
    claims = list(loose.values())
    found = [name if name in names else loose[name] if claims.count(loose[name]) == 1 else None for name in wanted]
    missing = [name for name, match in zip(wanted, found, strict=True) if match is None and name not in optional]
    if missing:
        others = [name for name in names if name not in found]
        hint = f" Its other columns are {quoted(others)}." if others else ""
        raise InputError(f"The table lacks the column{'s' * (len(missing) > 1)} {quoted(missing)}.{hint}")
    return found


def find_indicators(indicators: dict[str, list[str]], names: list[str]) -> dict[str, list[str]]:
    found = {name: [find_name(one, names, "feature column") for one in members] for name, members in indicators.items()}
    members = [member for group in found.values() for member in group]
    if len(set(members)) < len(members):
        raise InputError("A column can belong to only one --indicator.")
    return found


def choose(
    cells: Cells, reserved: Mapping[str, str], keep: Collection[str] = (), limited: Sequence[Column] = ()
) -> tuple[list[Column], dict[str, str]]:
    """The columns that can be features, and why each other one is left out, starting from ``reserved``.

    The ``limited`` columns have their units already.
    """
    columns, left_out, unit_of = [], dict(reserved), {column.name: column.unit for column in limited}
    for name in cells.names:
        if name in reserved:
            continue
        reason: str | None
        if dates.holds_dates(cells.frame[name]):
            if name in keep:
                raise InputError(f"{name!r} holds dates, which cannot be a feature. Give days as plain numbers.")
            column, reason = Column(name), "dates"
        elif cells.holds_numbers(name):
            column = Column(name, unit=unit_of.get(name) or cells.own_unit(name))
            reason = _why_not_readings(name, cells.readings(name, column.unit).values)
        else:
            codes, keys, spellings = cells.labels(name)
            column, reason = Column(name, keys, spellings), _why_not_categories(codes[codes >= 0])
        if reason is None or name in keep:
            columns.append(column)
        else:
            left_out[name] = reason
    return columns, left_out


def _why_not_readings(name: str, values: np.ndarray) -> str | None:
    values = values[~np.isnan(values)]
    if not len(values):
        return "empty"
    if values.min() == values.max():
        return "constant"
    if dates.holds_day_serials(name, values):
        return "dates"
    if (values % 1).any():
        return None
    distinct = np.unique(values)
    if dates.are_day_numbers(distinct):
        return "dates"
    mostly_distinct = len(distinct) > 0.9 * len(values)
    # Sorting or deleting rows leaves a row number recognisable.
    counts_up = len(values) > 4 and mostly_distinct and np.mean(np.diff(distinct) == 1) > 0.8
    if counts_up and (distinct[0] <= 1 or (np.diff(values) > 0).all()):
        return "row number"
    if _IDENTIFIER_NAME.fullmatch(name.casefold()) and (mostly_distinct or name.casefold().endswith(("id", "号"))):
        return "identifier"
    return None


def _why_not_categories(codes: np.ndarray) -> str | None:
    counts = np.bincount(codes)
    if len(counts) < 2:
        return "constant"
    return "identifier" if len(counts) > max(4, len(codes) / 2) else None
