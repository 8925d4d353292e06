"""Write rows as CSV or xlsx, a chunk at a time. Text that a spreadsheet would run stays text."""

import csv
import datetime
import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow

from firedamp._files import PathLike, replacing
from firedamp.errors import InputError
from firedamp.tables import text

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_SIGNED_NUMBER = r"\s*(?:[+-][\d.,]+(?:[eE][+-]?\d+)?%?|-+)\s*"
# Leading zeros and long runs of digits mark a code, which a number would spoil.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,11})(?:\.\d+)?")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767


def write_table(chunks: Iterable[pd.DataFrame], path: PathLike | None) -> None:
    """To standard output if there is no path. A CSV file gets the byte-order mark that Excel needs."""
    if path is None:
        sys.stdout.flush()
        _write_csv(chunks, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".parquet", ".tsv", ".ods", ".firedamp"):
        raise InputError(f"Cannot write {suffix}. End --out with .csv or .xlsx.")
    with replacing(path) as (draft,):
        if suffix == ".xlsx":
            _write_workbook(chunks, draft)
        else:
            with draft.open("wb") as file:
                file.write("\ufeff".encode())
                _write_csv(chunks, file)


def _inert(column: pd.Series) -> list[str]:
    if column.dtype == object:
        column = column.map(lambda cell: text.as_text(cell) if isinstance(cell, float) else cell, na_action="ignore")
    if column.dtype.kind == "f":
        column = column.astype("float64[pyarrow]")
    cells = column.astype("string[pyarrow]").fillna("")
    if column.dtype.kind not in "iuf" and cells.str.contains(r"[=+\-@\t\r]").any():
        cells = cells.mask(cells.str.match(f"(?:{_FORMULA})") & ~cells.str.fullmatch(_SIGNED_NUMBER), "'" + cells)
        # The writer quotes a line break only if it has the character that ends its own lines.
        cells = cells.str.replace(r"\r\n?", "\n", regex=True)
    return pyarrow.array(cells.array).to_pylist()


def _write_csv(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    for number, chunk in enumerate(chunks):
        lines = io.StringIO()
        writer = csv.writer(lines, lineterminator="\n")
        if number == 0:
            writer.writerow(_inert(chunk.columns.to_series()))
        writer.writerows(zip(*(_inert(column) for _, column in chunk.items()), strict=True))
        file.write(lines.getvalue().encode())


def _for_sheet(cell: Any) -> Any:
    if isinstance(cell, str):
        if len(cell) > _CELL_CHARACTERS:
            raise InputError(f"A sheet's cell holds {_CELL_CHARACTERS:,} characters. Write CSV instead.")
        return float(cell) if _PLAIN_NUMBER.fullmatch(cell) else cell
    if isinstance(cell, int | float | datetime.date | datetime.time) or cell is None or cell is pd.NA:
        return None if pd.isna(cell) else cell
    return str(cell)


def _write_workbook(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    try:
        with xlsxwriter.Workbook(path, {**options, "default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
            sheet, row = workbook.add_worksheet(), 0
            sheet.add_write_handler(str, lambda _, row, column, cell, *rest: sheet.write_string(row, column, cell))
            sheet.freeze_panes(1, 0)
            for chunk in chunks:
                if row == 0:
                    sheet.write_row(0, 0, list(chunk.columns))
                    sheet.set_column(0, chunk.shape[1] - 1, 16)
                if row + len(chunk) >= _SHEET_ROWS:
                    raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows. Write CSV instead.")
                for cells in chunk.astype(object).itertuples(index=False):
                    row += 1
                    sheet.write_row(row, 0, [None if cell == "" else cell for cell in map(_for_sheet, cells)])
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error
