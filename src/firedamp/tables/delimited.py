"""Split lines of text into cells, at whichever separator they use. Arrow's CSV reader does the splitting."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
import pyarrow.csv

from firedamp.errors import InputError
from firedamp.tables import numbers
from firedamp.tables.blocks import HEAD_ROWS, MAX_COLUMNS, Block, Source, check_width

SPACES = " "
# On a tie the earlier wins: a comma or a space may also sit inside a number.
_SEPARATORS = "\t;|\uff1b,\uff0c" + SPACES
_FULL_WIDTH = {"\uff1b": ";", "\uff0c": ","}
_CHARACTERS_PER_BLOCK, _MOST_LINES_PER_BLOCK = 2**22, 2**16
_MOST_LINES_IN_A_CELL = 1000
_END = "\x03"


def split(lines: Iterator[str], encoding: str = "") -> Source:
    head = list(islice(lines, HEAD_ROWS))
    if head and head[0].strip('"\r\n')[:-1].lower() == "sep=":  # Excel's hint
        separator, head[0] = head[0].strip('"\r\n')[-1], "\n"
    else:
        separator = _separator(head)
    return Source(_blocks(head, lines, separator), separator, encoding)


def _separator(head: list[str]) -> str:
    whole = "".join(head)
    present = [separator for separator in _SEPARATORS if separator in whole] or [","]
    if len(present) == 1:
        return present[0]
    # How many lines split into the commonest number of cells.
    agreeing = {separator: _commonest_width(head, separator)[1] for separator in present}
    likely = [separator for separator in present if 2 * agreeing[separator] >= max(agreeing.values())]
    last_lines = [line for line in head if line.strip(f"\r\n{_SEPARATORS}")][-5:]
    for separator in likely:
        cells = (cell for line in last_lines for cell in _rough_cells(line, separator, '"')[:50])
        if len(likely) > 1 and any(map(numbers.parse, cells)):
            return separator
    return max(likely, key=agreeing.__getitem__)


def _rough_cells(line: str, separator: str, keep: str = "") -> list[str]:
    """Good enough for choosing a separator. A quoted cell is emptied or, with ``keep``, unquoted."""
    line = re.sub(r'"([^"]*)"', lambda quoted: quoted[1].replace(separator, "") if keep else "x", line)
    return line.split(None if separator == SPACES else separator)


def _commonest_width(lines: list[str], separator: str) -> tuple[int, int]:
    """The width, and how many lines have it."""
    widths = Counter(len(_rough_cells(line, separator)) for line in lines)
    return max(((width, count) for width, count in widths.items() if width > 1), key=lambda one: one[1], default=(1, 0))


def _blocks(head: list[str], lines: Iterator[str], separator: str) -> Iterator[Block]:
    width = _commonest_width(head, separator)[0]
    check_width(width)
    size = min(_MOST_LINES_PER_BLOCK, 1 + _CHARACTERS_PER_BLOCK * len(head) // max(1, sum(map(len, head))))
    lines, first = chain(head, lines), 1
    while content := "".join(islice(lines, size)):
        table, widths = _cells(content, separator, width)
        if table.column(0)[-1].as_py() != _END:  # the block ends inside a quoted cell
            for line in islice(lines, _MOST_LINES_IN_A_CELL):
                content += line
                if '"' in line and (longer := _cells(content, separator, width))[0].column(0)[-1].as_py() == _END:
                    table, widths = longer
                    break
            else:
                raise InputError(f"Row {first + len(table) - 1} has a quotation mark that is not closed.")
        table, widths = table[:-1], widths[:-1]
        if '"' in content:
            _refuse_stray_quotes(table, first, _FULL_WIDTH.get(separator, separator), width)
        columns = dict(enumerate(map(pd.arrays.ArrowStringArray, table.columns)))
        yield Block(pd.DataFrame(columns, pd.RangeIndex(first, first + len(table)), copy=False), widths)
        first += len(table)


def _cells(content: str, separator: str, width: int) -> tuple[pyarrow.Table, np.ndarray]:
    """The rows and their widths, and a last row that holds ``_END`` unless a quoted cell swallowed it."""
    if separator in _FULL_WIDTH:
        content, separator = content.replace(separator, _FULL_WIDTH[separator]), _FULL_WIDTH[separator]
    if not separator.isascii():
        raise InputError(f"Cells cannot be separated by {separator!r}. Use commas, semicolons or tabs.")
    if separator == SPACES:
        content = re.sub(r"(?<![^\r\n]) +| +(?![^\r\n])", "", re.sub(" +", " ", content))
    is_padded = separator != SPACES and f"{separator} " in content
    if is_padded and ' "' in content:  # Arrow takes a quotation mark for one only at the very start of a cell
        content = re.sub(rf'(?<![^{re.escape(separator)}\r\n]) *("[^"]*(?:""[^"]*)*")', r"\1", content)
    content += "" if content.endswith(("\n", "\r")) else "\n"
    table, widths = _parse(content + _END + separator * (width - 1), separator, width)
    if is_padded:
        table = pyarrow.table([pyarrow.compute.utf8_ltrim(one, " ") for one in table.columns], table.column_names)
    return table, widths


def _parse(content: str, separator: str, width: int) -> tuple[pyarrow.Table, np.ndarray]:
    """Arrow takes rows of one width at a time, so those of each other width are parsed in turn and put back."""
    others = defaultdict(list)

    def set_apart(row: pyarrow.csv.InvalidRow) -> str:
        others[row.actual_columns].append(row)
        return "skip"

    def read(content: str, width: int) -> pyarrow.Table:
        names, data = [str(index) for index in range(width)], content.encode()
        return pyarrow.csv.read_csv(
            pyarrow.py_buffer(data),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_apart
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string()), check_utf8=False),
        )

    usual = read(content, width)
    widths = np.full(len(usual) + sum(map(len, others.values())), width)
    if not others:
        return usual, widths
    check_width(max(others))
    tables, places = [usual], list[int]()
    for other_width, rows in list(others.items()):
        tables.append(read("\n".join(row.text for row in rows), other_width))
        places += [row.number - 1 for row in rows]
        widths[places[-len(rows) :]] = other_width
    order = np.argsort(np.concatenate([np.flatnonzero(widths == width), places]))
    whole = pyarrow.concat_tables(tables, promote_options="default").take(order)
    return pyarrow.table([column.fill_null("") for column in whole.columns], whole.column_names), widths


def _refuse_stray_quotes(table: pyarrow.Table, first: int, separator: str, width: int) -> None:
    """Two ditto marks or inch marks pair up as quotes, and swallow the cells or rows between them."""
    mark = re.escape(separator)
    whole_line = rf"[\r\n](?:[^\r\n]*{mark}){{{min(max(2, width - 1), MAX_COLUMNS // 4)}}}"
    has_number = rf"(?m){mark} *\d|^\d"
    swallowed = rf"^{mark}$|(?s:^[{mark}\r\n].*{mark}$)|(?s:^(?:{mark}.*[\r\n]|[\r\n].*{mark}))"
    for column in table.columns:
        runs_over, has_row, has_reading = (
            pyarrow.compute.match_substring_regex(column, pattern) for pattern in (swallowed, whole_line, has_number)
        )
        place = pyarrow.compute.index(
            pyarrow.compute.or_(runs_over, pyarrow.compute.and_(has_row, has_reading)), True
        ).as_py()
        if place >= 0:
            raise InputError(
                f"Row {first + place} has a quotation mark that runs over other cells. "
                'If it is a ditto mark, type the value in place of ".'
            )
