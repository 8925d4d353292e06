"""Find the table among a sheet's titles, units, blank rows, repeated headers and totals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow.compute

from firedamp.errors import InputError
from firedamp.tables import numbers, text
from firedamp.tables.rows import HEAD_ROWS, Row, Run, Source

MAX_COLUMNS = 2000

_UNIT = re.compile(rf"[(\[].*[)\]]|/?(?:{numbers.UNIT})|.*/.*|units?|单位")
_TOTAL = re.compile(r"(?:(?:sub|grand)?totals?|sum|合计|总计|小计):?")
_STATISTIC = re.compile(r"(?:mean|average|avg|min(?:imum)?|max(?:imum)?|median|std|平均值?|均值|最[大小]值):?")
_NOTE = re.compile(r"(?:notes?|source|remarks?|备注|注|说明|制表人?|审核人?):.*|[#*].*\D{4}.*")
_FOOTER_ROWS = 10


def _filled(cells: Sequence[Any]) -> list[Any]:
    return [cell for cell in cells if text.as_text(cell)]


def _is_blank(cells: Sequence[Any]) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else True for cell in cells)


def _is_total(lead: Any) -> bool:
    return isinstance(lead, str) and lead.strip()[:1].isalpha() and bool(_TOTAL.fullmatch(lead.strip().lower()))


class Layout:
    """The column ``names``, and by iteration the data rows. ``skipped`` lists rows of totals and notes."""

    def __init__(self, source: Source) -> None:
        read: list[Row] = []
        for part in source.parts:
            read += (row for row in part.rows() if not _is_blank(row.cells))
            if len(read) >= HEAD_ROWS:
                break
        head = read[:HEAD_ROWS]
        if not head:
            raise InputError("The file is empty.")
        width = max(len(row.cells) for row in head)
        if width > MAX_COLUMNS:
            raise InputError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
        grid = [[*row.cells, *[""] * (width - len(row.cells))] for row in head]
        self._numeric = _numeric_columns(grid)
        first, last = _header_span(grid, self._numeric)
        self.width = max(len(row.cells) for row in head[first : last + 1]) if source.delimited else width
        self._headers = [header[: self.width] for header in grid[first : last + 1]]
        self.names = _names(grid[first : last + 1])[: self.width]
        self.skipped: list[int] = []
        self._parts = chain(read[last + 1 :], source.parts)

    def __iter__(self) -> Iterator[Row | Run]:
        held: list[Row] = []  # the last rows, which may turn out to be footers
        for part in self._parts:
            if isinstance(part, Run) and len(part.table) > 2 * HEAD_ROWS and self._is_all_data(part.table):
                body, tail = part.split(len(part.table) - HEAD_ROWS)
                yield from held
                yield body
                held = tail.rows()
            else:
                held += self._fitted(part.rows())
            if len(held) > 2 * HEAD_ROWS:
                yield from held[:-HEAD_ROWS]
                del held[:-HEAD_ROWS]
        for _ in range(_FOOTER_ROWS):
            if len(held) > 1 and self._is_footer(held[-1].cells, held[:-1]):
                self.skipped.append(held.pop().number)
        yield from held

    def _is_all_data(self, table: pyarrow.Table) -> bool:
        """By the first column alone: no row can be blank, a total or a header."""
        leads = pyarrow.compute.unique(table.column(0))
        suspects = leads.filter(pyarrow.compute.invert(pyarrow.compute.match_substring_regex(leads, "[0-9]")))
        return (
            table.num_columns == self.width
            and not any(not lead.strip() or _is_total(lead) for lead in suspects.to_pylist())
            and not any(leads.index(header[0]).as_py() >= 0 for header in self._headers)
        )

    def _fitted(self, rows: list[Row]) -> Iterator[Row]:
        width = self.width
        for row in rows:
            cells = row.cells
            if _is_blank(cells):
                continue
            if len(cells) != width:
                if not _is_blank(cells[width:]):
                    if self._is_note(cells):
                        self.skipped.append(row.number)
                        continue
                    raise InputError(
                        f"Line {row.number} has {len(cells)} cells but the header has {width}. "
                        "Look for a stray separator or a decimal comma."
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            if _is_total(cells[0]):
                self.skipped.append(row.number)
            elif cells not in self._headers:
                yield row if cells is row.cells else Row(row.number, cells)

    def _is_note(self, cells: list[Any]) -> bool:
        filled = _filled(cells)
        if any(numbers.parse(cell) for cell in filled) or all(map(text.is_gap, filled)):
            return False
        lone_words = len(set(filled)) == 1 and (cells.index(filled[0]) in self._numeric or len(str(filled[0])) > 24)
        return lone_words or bool(_NOTE.fullmatch(text.key(filled[0])))

    def _is_footer(self, cells: list[Any], above: list[Row]) -> bool:
        if self._is_note(cells):
            return True
        label = _filled(cells)[0]
        column = cells.index(label)
        is_summary = _STATISTIC.fullmatch(text.key(label)) or _TOTAL.fullmatch(text.key(label))
        # "Average" may also be an ordinary value of a text column.
        return bool(is_summary) and all(text.key(row.cells[column]) != text.key(label) for row in above)


def _numeric_columns(grid: list[list[Any]]) -> list[int]:
    body = grid[len(grid) // 2 :][:30]
    cells = ([cell for cell in column if not text.is_gap(cell)] for column in zip(*body, strict=True))
    return [
        index
        for index, filled in enumerate(cells)
        if filled and 2 * sum(numbers.parse(cell) is not None for cell in filled) >= len(filled)
    ]


def _header_span(grid: list[list[Any]], numeric: list[int]) -> tuple[int, int]:
    """The header is the last wide row of words above the numbers, with its second row if it has one."""
    widths = sorted(len(_filled(cells)) for cells in grid)
    wide = max(2, widths[len(widths) // 2] / 2)
    header = None
    for index, cells in enumerate(grid):
        parsed = [numbers.parse(cells[column]) for column in numeric if not text.is_gap(cells[column])]
        values = [number.value for number in parsed if number]
        numbered = header is None and len(values) > 2 and values == list(range(len(values)))
        if _is_caption(cells, widths[len(widths) // 2]):
            continue
        if (len(parsed) > 2 * len(values) or numbered or not numeric) and len(set(_filled(cells))) >= wide:
            header = index
            if numbered or not numeric:
                break
        elif header is not None and values and len(_filled(cells)) >= wide:
            break
    if header is None:
        if widths[-1] < 2:
            raise InputError("The table sits in a single column. Separate its cells with commas, semicolons or tabs.")
        raise InputError("No header was found. Put a row of column names above the readings.")

    below = grid[header + 1] if header + 1 < len(grid) else []
    if header and len(set(_filled(grid[header - 1]))) > 1 and _continues(grid[header - 1], grid[header], grid[-1]):
        return header - 1, header
    no_units = all(text.is_gap(cell) and "-" in text.key(cell) for cell in below)
    if _filled(below) and not any(map(numbers.parse, below)) and (no_units or _are_units(below)):
        return header, header + 1
    return header, header


def _is_caption(cells: list[Any], usual_width: int) -> bool:
    """Such as a row of "Printed:" and "2024"."""
    filled = _filled(cells)
    return len(filled) < usual_width and any(text.key(cell).endswith(":") for cell in filled)


def _are_units(cells: list[Any]) -> bool:
    stated = [text.key(cell) for cell in cells if not text.is_gap(cell)]
    return 3 * sum(_UNIT.fullmatch(cell) is not None for cell in stated) > 2 * len(stated) > 0


def _continues(upper: list[Any], lower: list[Any], data: list[Any]) -> bool:
    """Whether ``lower`` cannot name the columns without ``upper``."""
    if _are_units(lower) and len(_filled(upper)) >= len(_filled(lower)):
        return True
    if any(text.key(cell).endswith(":") for cell in upper):
        return False
    named = [text.key(cell) for cell, value in zip(lower, data, strict=True) if text.as_text(value)]
    merged_down = any(top == bottom != "" for top, bottom in zip(upper, lower, strict=True))
    return merged_down or "" in named[1:] or len(set(named)) < len(named)


def _names(headers: list[list[Any]]) -> list[str]:
    """Blank names stay blank; repeats are numbered."""
    names = [text.as_text(cell) for cell in headers[0]]
    if len(headers) == 2:
        units, group = _are_units(headers[1]), ""
        for index, lower in enumerate(map(text.as_text, headers[1])):
            group = names[index] or group
            if not text.is_gap(lower) and lower != group and text.key(lower) not in ("unit", "units", "单位"):
                bare = lower[1:-1] if lower[0] in "([\uff08" and lower[-1] in ")]\uff09" else lower
                names[index] = f"{group} ({bare})" if units else f"{group} {lower}".strip()
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        while name and seen[names[index]]:
            seen[name] += 1
            names[index] = f"{name} #{seen[name]}"
        seen[names[index]] = 1
    return names
