"""A file's rows of cells, whatever its format. The format is told from the content, not the name."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from firedamp.errors import InputError, quoted
from firedamp.tables import delimited, numbers, text
from firedamp.tables.rows import HEAD_ROWS, Row, Source

MAX_FILE_BYTES = 10**9
MAX_WORKBOOK_BYTES = 10**8

# Without a short list, a few Chinese headers are often taken for some rarer code page.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "gb2312", "gb18030", "cp1252", "cp1250", "cp1251"]
# A table has so little prose that a Western code page, which decodes anything, can edge out the right
# one. Text is seldom valid in these by accident.
_STRICT = ["utf_8", "gb2312"]


def kind_of(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a table." if path.is_dir() else f"There is no file {path}.")
    with path.open("rb") as file:
        magic = file.read(4)
    kind = {b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1": "parquet"}.get(magic, "text")
    limit = MAX_WORKBOOK_BYTES if kind == "workbook" else MAX_FILE_BYTES
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 10**6:,} MB for its format. Split it.")
    return kind


def read_text(path: Path, encoding: str | None) -> Source:
    return Source(delimited.split(_lines(path, encoding)), delimited=True)


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    if encoding is None:
        import charset_normalizer

        matches = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1)
        guess = min(
            matches, key=lambda match: [name not in match.could_be_from_charset for name in _STRICT], default=None
        )
        if guess is None:
            raise InputError(f"{path} is not a table in a known format. If it is text, name its --encoding.")
        encoding = guess.encoding
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as {encoding}: {error}. Name its --encoding.") from error


def read_workbook(path: Path, sheet: str | int | None) -> Source:
    import python_calamine

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                    raise InputError(f"{path} unpacks to more than {MAX_FILE_BYTES // 10**6:,} MB. Save it as CSV.")
        with path.open("rb") as file:
            workbook = python_calamine.CalamineWorkbook.from_filelike(file)
            chosen = workbook.get_sheet_by_name(_choose_sheet(workbook, sheet), load_merged_cells=True)
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    grid = chosen.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in chosen.merged_cell_ranges or ():
        for cells in grid[top : bottom + 1]:
            cells[left : right + 1] = grid[top][left : left + 1] * len(cells[left : right + 1])
    if chosen.width == 1:  # a text file pasted into one column
        return Source(delimited.split(io.StringIO("\n".join(str(cells[-1]) for cells in grid))), delimited=True)
    return Source((Row(number, cells) for number, cells in enumerate(grid, 1)), delimited=False)


def _choose_sheet(workbook: Any, wanted: str | int | None) -> str:
    names = workbook.sheet_names
    if wanted is not None:
        if str(wanted) not in names and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        return text.find_name(str(wanted), names, "sheet")
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    tables = [sheet for sheet in sheets if _holds_readings(sheet)]
    if len(tables) > 1:
        found = quoted([sheet.name for sheet in tables])
        raise InputError(f"The workbook has tables on several sheets: {found}. Choose one with --sheet.")
    return (tables[0] if tables else max(sheets, key=lambda sheet: sheet.height)).name


def _holds_readings(sheet: Any) -> bool:
    """Tells a table from a cover page or a sheet of notes."""
    found = sum(numbers.parse(cell) is not None for cells in sheet.to_python(nrows=HEAD_ROWS) for cell in cells)
    return found > max(2, min(sheet.height, HEAD_ROWS) / 2)
