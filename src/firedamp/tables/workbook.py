"""A workbook's visible table, with each cell as the sheet shows it."""

import io
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import python_calamine

from firedamp.errors import InputError, quoted
from firedamp.tables import cell_formats, delimited, numbers, row_kinds, text
from firedamp.tables.blocks import HEAD_ROWS, Block, Source, check_width
from firedamp.tables.names import find_name

MAX_UNPACKED_BYTES = 10**9
_CELLS_PER_BLOCK = 500_000
# A part of the archive that only this format has. The first two are workbooks whose percent formats we cannot see.
_OTHER_ARCHIVES = {
    "content.xml": "an OpenDocument (ODS) file",
    "xl/workbook.bin": "a binary (xlsb) workbook",
    "word/document.xml": "a Word document",
}


def read(path: Path, sheet: str | int | None) -> Source:
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        with path.open("rb") as file:
            workbook = python_calamine.CalamineWorkbook.from_filelike(file)
            chosen = workbook.get_sheet_by_name(_choose_sheet(workbook, sheet), load_merged_cells=True)
    except python_calamine.PasswordError as error:
        raise InputError(f"{path} is protected by a password. Save a copy without one.") from error
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    check_width(chosen.total_width)
    grid: list[list[Any]] = [
        [_as_in_csv(cell) for cell in cells] for cells in chosen.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    cell_formats.apply(path, chosen.name, grid)
    for (top, left), (bottom, right) in chosen.merged_cell_ranges or ():
        for cells in grid[top : bottom + 1]:
            cells[left : right + 1] = grid[top][left : left + 1] * len(cells[left : right + 1])
    if chosen.width == 1:  # a text file pasted into one column
        return delimited.split(io.StringIO("\n".join(str(cells[-1]) for cells in grid)))
    return Source(_blocks(grid))


def _as_in_csv(cell: Any) -> Any:
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.value if isinstance(cell, python_calamine.CellError) else cell


def _blocks(grid: list[list[Any]]) -> Iterator[Block]:
    size = max(1000, _CELLS_PER_BLOCK // max(map(len, grid), default=1))
    for start in range(0, len(grid), size):
        rows = grid[start : start + size]
        frame = pd.DataFrame(rows, pd.RangeIndex(start + 1, start + 1 + len(rows)), dtype=object)
        yield Block(frame, np.full(len(rows), frame.shape[1]))


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 10**6:,} MB. Save it as CSV.")
        for part, kind in _OTHER_ARCHIVES.items():
            if part in archive.namelist():
                raise InputError(f"{path} is {kind}, which firedamp does not read. Save the table as xlsx or CSV.")


def _choose_sheet(workbook: Any, wanted: str | int | None) -> str:
    """A hidden sheet is read only if it is asked for by name, and has no number."""
    visible = [one.name for one in workbook.sheets_metadata if one.visible == python_calamine.SheetVisibleEnum.Visible]
    if wanted is not None:
        if str(wanted) not in workbook.sheet_names and str(wanted).isdecimal() and 1 <= int(wanted) <= len(visible):
            return visible[int(wanted) - 1]
        return find_name(str(wanted), workbook.sheet_names, "sheet")
    if len(visible) < 2:
        return (visible or workbook.sheet_names)[0]
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
    heads = {sheet.name: sheet.to_python(nrows=HEAD_ROWS) for sheet in sheets}
    tables = [name for name in heads if _holds_readings(heads[name])] or [max(heads, key=lambda one: len(heads[one]))]
    tables += [name for name in heads if name not in tables and _has_rows_like(heads[name], heads[tables[0]])]
    if len(tables) > 1:
        raise InputError(f"The workbook has tables on several sheets: {quoted(tables)}. Choose one with --sheet.")
    return tables[0]


def _holds_readings(head: list[list[Any]]) -> bool:
    """Tells a table from a cover page or a sheet of notes."""
    return sum(numbers.is_reading(cell) for cells in head for cell in cells) > max(2, len(head) / 2)


def _has_rows_like(head: list[list[Any]], table: list[list[Any]]) -> bool:
    """Whether a row of names has a reading under a word that is also in the table: a table too, however small."""
    known = {word for cells in table[:20] for word in row_kinds.words(cells)}
    return any(
        text.key(name) in known and numbers.is_reading(cell)
        for names, cells in pairwise(head[:20])
        if len(row_kinds.words(names)) > 1 and not row_kinds.count_readings(names)
        for name, cell in zip(names, cells, strict=True)
    )
