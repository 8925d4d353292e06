"""What a sheet shows that its stored values do not: percent signs, units in formats, and uncalculated formulas.

Calamine reads values fast, but not these. So a slower library goes over the sheet again, if the workbook has any.
"""

import functools
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from firedamp.errors import InputError
from firedamp.tables import text

_FORMAT_WITH_UNIT = re.compile(rb'<(?:\w+:)?xf [^>]*numFmtId="(?:9|10)"|formatCode="[^"]*(?:%|&quot;|\\[A-Za-z&])')
# A program that writes formulas but cannot calculate them stores 0 or nothing, and sets this.
_TO_BE_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_PART = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]|(.)')


class _Styled(NamedTuple):
    """``formula`` is empty unless the workbook is still to be calculated."""

    row: int
    column: int
    number_format: str
    formula: str = ""


def apply(path: Path, sheet: str, grid: list[list[Any]]) -> None:
    """Rewrite such cells as the text that a CSV file would hold: 1.3% for 0.013, or the formula."""
    try:
        for row, column, number_format, formula in (_xlsx_cells if zipfile.is_zipfile(path) else _xls_cells)(
            path, sheet
        ):
            if formula:
                _make_room(grid, row, column)
            value = grid[row][column] if row < len(grid) and column < len(grid[row]) else ""
            if formula and value in (0, ""):
                grid[row][column] = formula
            elif isinstance(value, int | float) and (shown := _shown(number_format)):
                grid[row][column] = shown.around(value)
    except Exception as error:  # the two libraries raise many kinds on a damaged file
        raise InputError(f"Cannot read the cell formats of {path} ({error}). Save it again, or as CSV.") from error


def _make_room(grid: list[list[Any]], row: int, column: int) -> None:
    """A formula with no stored value may lie outside the cells that have one."""
    if row >= len(grid) or column >= len(grid[0]):
        grid += [[] for _ in range(row + 1 - len(grid))]
        width = max(column + 1, len(grid[0]))
        for cells in grid:
            cells += [""] * (width - len(cells))


class _Shown(NamedTuple):
    """The text that a format puts before and after a number, and what it multiplies the number by."""

    before: str
    after: str
    factor: int = 1

    def around(self, value: float) -> str:
        digits = text.as_text(float(value * self.factor))
        # A fourth decimal keeps 1.234 from being taken for thousands.
        return self.before + (f"{digits}0" if re.search(r"\.\d{3}$", digits) else digits) + self.after


@functools.lru_cache(maxsize=1000)
def _shown(number_format: str) -> _Shown | None:
    before, after, in_front = "", "", True
    for quoted, escaped, other in _PART.findall(number_format.split(";")[0]):
        if other == "%":
            return _Shown(before, "%", 100)
        in_front &= other not in ("0", "#", "?", "G")  # G starts General
        if in_front:
            before += quoted or escaped
        else:
            after += quoted or escaped
    return _Shown(before, after) if re.search(r"[\w%<>\u2264\u2265]", before + after) else None


def _xlsx_cells(path: Path, sheet: str) -> Iterator[_Styled]:
    with zipfile.ZipFile(path) as archive:

        def holds(pattern: re.Pattern[bytes], part: str) -> bool:
            return any(pattern.search(archive.read(name)) for name in archive.namelist() if part in name.lower())

        uncalculated = holds(_TO_BE_CALCULATED, "workbook.xml") and holds(_FORMULA, "worksheets/")
        if not uncalculated and not holds(_FORMAT_WITH_UNIT, "styles.xml"):
            return
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        cells = openpyxl.load_workbook(file, read_only=True, data_only=not uncalculated)[sheet]
        cells.reset_dimensions()  # the stored size is often wrong
        for cell in (cell for row in cells.iter_rows() for cell in row if cell.value is not None):
            formula = str(getattr(cell.value, "text", cell.value)) if cell.data_type == "f" else ""
            yield _Styled(cell.row - 1, cell.column - 1, cell.number_format, formula)


def _xls_cells(path: Path, sheet: str) -> Iterator[_Styled]:
    import xlrd

    with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True) as workbook:
        formats = [
            getattr(workbook.format_map.get(style.format_key), "format_str", "") or "" for style in workbook.xf_list
        ]
        if any(map(_shown, formats)):
            cells = workbook.sheet_by_name(sheet)
            for row in range(cells.nrows):
                for column in range(cells.ncols):
                    yield _Styled(row, column, formats[cells.cell_xf_index(row, column)])
