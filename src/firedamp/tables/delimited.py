"""Split lines of text into cells, at whichever separator they use."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow
import pyarrow.csv

from firedamp.errors import InputError
from firedamp.tables import numbers
from firedamp.tables.rows import HEAD_ROWS, Row, Run

# On a tie the earlier wins: a comma or a space may also sit inside a number.
_SEPARATORS = "\t;|\uff1b,\uff0c "
_CHARACTERS_PER_BLOCK, _MOST_LINES_PER_BLOCK = 2**21, 2**15


def _agreement(lines: list[str], separator: str) -> tuple[int, int]:
    """How many lines split into the commonest number of cells, and how many numbers that yields."""
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    found = sum(numbers.parse(cell) is not None for row in rows[-5:] for cell in row[:50])
    return max(widths.values(), default=0), found


def _separator(head: list[str]) -> str:
    whole = "".join(head)
    present = [separator for separator in _SEPARATORS if separator in whole] or [","]
    if len(present) == 1:
        return present[0]
    scores = {separator: _agreement(head, separator) for separator in present}
    most = max(agreeing for agreeing, _ in scores.values())
    likely = [separator for separator, (agreeing, _) in scores.items() if 2 * agreeing >= most]
    return next((one for one in likely if scores[one][1]), max(likely, key=scores.__getitem__))


def _in_bulk(block: list[str], separator: str) -> pyarrow.Table | None:
    """The cells, if the lines are of one width and have no quotation marks or padding."""
    whole = "".join(block)
    padded = " " in whole and any(f"{mark} " in f"\n{whole}" for mark in (separator, "\n", "\r"))
    if padded or separator not in "\t;|," or '"' in whole or whole.startswith("\ufeff"):
        return None
    names = [str(index) for index in range(block[0].count(separator) + 1)]
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(whole.encode()),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=2**26),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string()), check_utf8=False),
        )
    except pyarrow.ArrowInvalid:
        return None
    return table if len(table) == len(block) else None


def split(lines: Iterator[str]) -> Iterator[Row | Run]:
    block, line = list(islice(lines, HEAD_ROWS)), 0
    size = min(_MOST_LINES_PER_BLOCK, 1 + _CHARACTERS_PER_BLOCK * len(block) // max(1, sum(map(len, block))))
    try:
        if block and block[0].strip('"\r\n')[:-1].lower() == "sep=":  # Excel's hint
            separator, block[0] = block[0].strip('"\r\n')[-1], ""
        else:
            separator = _separator(block)
        while block:
            if line and (table := _in_bulk(block, separator)) is not None:
                yield Run(line + 1, table)
                line += len(block)
            else:
                # A quoted cell may run past the block, so the reader can draw on the lines after it.
                reader, start = csv.reader(chain(block, lines), delimiter=separator, skipinitialspace=True), line
                for cells in reader:
                    # An unclosed quote would silently swallow the rows below it.
                    if start + reader.line_num > line + 1 and _swallowed_rows(cells, separator):
                        raise csv.Error("a quotation mark is not closed")
                    yield Row(line + 1, cells)
                    line = start + reader.line_num
                    if reader.line_num >= len(block):
                        break
            block = list(islice(lines, size))
    except csv.Error as error:
        raise InputError(f"Cannot split line {line + 1} into cells: {error}.") from error


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    later_lines = [line for cell in cells for line in cell.splitlines()[1:]]
    return any(line.count(separator) >= max(2, len(cells) - 1) for line in later_lines)
