"""Find the header among a sheet's first rows, and name the columns.

A row leaves the table only on evidence that it is a title, a header or a row of units.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from firedamp.errors import InputError
from firedamp.tables import row_kinds, text, units
from firedamp.tables.blocks import Row
from firedamp.tables.names import heading, match_name
from firedamp.tables.row_kinds import filled, shape

_SAMPLE_ROWS = 20


@dataclass(frozen=True)
class Header:
    """The rows at the top of a table.

    Attributes
    ----------
    titles : the rows above the header that provably hold no readings.
    name_rows : one row of names, or a row of groups and then the names within them.
    other_rows : a row of units and a row that numbers the columns, where there are any.
    names : the column names; empty for a column that has none.
    numeric : the places of the columns of numbers.
    """

    titles: list[Row]
    name_rows: list[Row]
    other_rows: list[Row]
    names: list[str]
    numeric: list[int]

    @property
    def last_row(self) -> int:
        return max(row.number for row in self.name_rows + self.other_rows)


@dataclass(frozen=True)
class _Body:
    """A sample of the rows with the most readings, which show what the table's rows look like."""

    rows: list[list[Any]]
    numeric: list[int]
    used: list[int]
    width: int

    @classmethod
    def of(cls, head: list[Row]) -> "_Body":
        candidates = [row.cells for row in head[: 3 * _SAMPLE_ROWS]]
        counts = [row_kinds.count_readings(cells) for cells in candidates]
        if not any(counts):
            rows = candidates[len(candidates) // 2 :]
        else:
            rows = [cells for cells, count in zip(candidates, counts, strict=True) if 2 * count > max(counts)]
        rows = rows[-_SAMPLE_ROWS:]
        columns = [[cell for cell in column if not text.is_gap(cell)] for column in zip(*rows, strict=True)]
        numeric = [
            k for k, column in enumerate(columns) if column and 2 * row_kinds.count_readings(column) >= len(column)
        ]
        widths = sorted(len(filled(cells)) for cells in rows)
        return cls(rows, numeric, [k for k, column in enumerate(columns) if column], widths[len(widths) // 2])

    def in_numeric(self, cells: list[Any]) -> list[Any]:
        return [cells[column] for column in self.numeric]

    def is_wide(self, cells: list[Any]) -> bool:
        return len(set(filled(cells))) > 1 and len(filled(cells)) >= self.width / 2

    def is_numbered_by(self, cells: list[Any]) -> bool:
        """In a narrow table of numbers, a row of 1, 2, 3 may be readings."""
        has_text = len(self.numeric) < len(self.used)
        return row_kinds.numbers_the_columns(cells, max(len(self.used), 3 if has_text else 6))

    def could_name(self, cells: list[Any]) -> bool:
        """A wide row that has words, mostly, where the body has numbers."""
        if not self.is_wide(cells) or (len(filled(cells)) < self.width and row_kinds.is_caption(cells)):
            return False
        above_numbers = self.in_numeric(cells)
        return not self.numeric or len(row_kinds.words(above_numbers)) > row_kinds.count_readings(above_numbers)

    def resembles(self, cells: list[Any]) -> bool:
        """Whether a row of words has the marks of the body's: one word for many readings, or the body's labels."""
        words = row_kinds.words(self.in_numeric(cells))
        if len(set(words)) <= len(words) / 2 or any(text.is_gap(cell) for cell in filled(self.in_numeric(cells))):
            return True
        text_columns = [column for column in self.used if column not in self.numeric]
        return any(
            shape(cells[k]) == shape(row[k]) != "" for k in text_columns for row in self.rows if row is not cells
        )


def find(head: list[Row], wanted: Sequence[str], spaced: bool) -> Header:
    """``head`` is the first rows that are not blank. A row with ``wanted`` column names is surely the header.

    In a ``spaced`` file, whose cells are separated by spaces, each word of a title is a cell.
    """
    body = _Body.of(head)
    first = last = _row_of_wanted_names(head, body, wanted)
    if first is None or last is None:
        first = last = _likeliest_row(head, body, spaced)
    if first and _is_row_of_groups(head[first - 1].cells, head[first].cells, body) and not spaced:
        first -= 1
    while last + 2 < len(head) and _names_within_groups(head[last].cells, head[last + 1].cells, body):
        last += 1
    name_rows, other_rows, units_row = head[first : last + 1], [], None
    for row in head[last + 1 : last + 3]:
        if units_row is None and row_kinds.is_units(row.cells, with_symbols=row.cells != head[first].cells):
            units_row = row.cells
        elif not body.is_numbered_by(row.cells):
            break
        other_rows.append(row)
    above = head[:first]
    if above and units_row is None and len(set(filled(above[-1].cells))) > 1 and row_kinds.is_units(above[-1].cells):
        other_rows.append(above.pop())
        units_row = other_rows[-1].cells
    titles = [row for row in above if _is_title(row, body, spaced, head[first])]
    names = _names([row.cells for row in name_rows], units_row)
    for row in titles:
        refuse_unit_in_prose(row, names)
    return Header(titles, name_rows, other_rows, names, body.numeric)


def refuse_unit_in_prose(row: Row, names: list[str]) -> None:
    unit = row_kinds.pressure_unit_in(row.cells)
    if unit and not any(units.are_same(unit, heading(name).unit) for name in names):
        raise InputError(f"Row {row.number} gives a unit, {unit}, that no column's name has. Put it in the name.")


def _row_of_wanted_names(head: list[Row], body: _Body, wanted: Sequence[str]) -> int | None:
    for index, row in enumerate(head[: 3 * _SAMPLE_ROWS]):
        if wanted and body.could_name(row.cells):
            names = list(map(text.as_text, filled(row.cells)))
            found = sum(match_name(name, names) is not None for name in wanted[:8])
            if 2 * found > len(wanted[:8]) and len(names) >= min(body.width, 0.6 * len(body.used)):
                return index
    return None


def _likeliest_row(head: list[Row], body: _Body, spaced: bool) -> int:
    """The last row that could name the columns, before the first that is, or resembles, a row of the body."""
    chosen = None
    for index, row in enumerate(head):
        cells = row.cells
        if spaced and row.width != body.width:
            continue
        if chosen is None:
            if body.could_name(cells) or row_kinds.numbers_the_columns(cells, max(3, len(body.used) - 1)):
                chosen = index
            continue
        if not body.numeric or (body.is_wide(cells) and _is_below_header(cells, head[chosen].cells, body)):
            break
        if body.could_name(cells):
            chosen = index
    if chosen is not None:
        return chosen
    if max(len(filled(row.cells)) for row in head) < 2:
        raise InputError("The table sits in a single column. Separate its cells with commas, semicolons or tabs.")
    raise InputError("No header was found. Put a row of column names above the readings.")


def _is_below_header(cells: list[Any], header: list[Any], body: _Body) -> bool:
    if row_kinds.is_caption(cells) and len(filled(cells)) < body.width:
        return False
    if row_kinds.stands_for_readings(body.in_numeric(cells)) or row_kinds.is_units(cells):
        return True
    return len(filled(cells)) <= len(filled(header)) and (cells == header or body.resembles(cells))


def _cannot_name_alone(cells: list[Any], body: _Body) -> bool:
    names = [text.key(cells[column]) for column in body.used]
    return "" in names[1:] or len(set(names)) < len(names)


def _is_row_of_groups(upper: list[Any], lower: list[Any], body: _Body) -> bool:
    if len(set(filled(upper))) < 2 or row_kinds.is_caption(upper) or row_kinds.count_readings(upper):
        return False
    merged_down = any(top == bottom != "" for top, bottom in zip(upper, lower, strict=True))
    return upper != lower and (merged_down or _cannot_name_alone(lower, body))


def _names_within_groups(upper: list[Any], lower: list[Any], body: _Body) -> bool:
    """Whether ``lower`` tells apart the columns that a blank or a repeat in ``upper`` runs together."""
    spans: list[list[int]] = []
    for column in body.used:
        if spans and text.key(upper[column]) in ("", text.key(upper[spans[-1][0]])):
            spans[-1].append(column)
        else:
            spans.append([column])
    groups = [[lower[column] for column in span] for span in spans if len(span) > 1]
    singles = [lower[span[0]] for span in spans if len(span) == 1]

    def are_names(cells: list[Any]) -> bool:
        are_words = len(set(row_kinds.words(cells))) == len(cells) and not row_kinds.stands_for_readings(cells)
        are_depths = len(set(cells)) == len(cells) and all(re.fullmatch(r"\d+[m米]", text.key(cell)) for cell in cells)
        return are_words or are_depths or row_kinds.numbers_the_columns(cells, len(cells))

    return (
        bool(groups)
        and upper != lower
        and all(map(are_names, groups))
        and not (row_kinds.stands_for_readings(singles) or row_kinds.is_units(lower))
    )


def _is_title(row: Row, body: _Body, spaced: bool, header: Row) -> bool:
    """A row above the header that is not a title stays in the table, aside. One that is mostly readings is refused."""
    readings = body.in_numeric(row_kinds.unlabelled(row.cells))
    if row_kinds.numbers_the_columns(row.cells, len(body.used)):
        return True
    if not spaced and 2 * row_kinds.count_readings(readings) > max(2, len(readings)):
        raise InputError(
            f"Row {row.number} holds readings, but stands above the header in row {header.number}. Move it below."
        )
    if spaced and row.width != header.width:
        return 2 * row_kinds.count_readings(row.cells) <= row.width
    is_narrow = len(set(filled(row.cells))) < body.width or row_kinds.is_caption(row.cells)
    has_spans = _cannot_name_alone(row.cells, body) or row_kinds.keys(row.cells) == row_kinds.keys(header.cells)
    return (is_narrow or has_spans) and not (
        row_kinds.stands_for_readings(readings) or row_kinds.has_measurement(row.cells)
    )


def _names(name_rows: list[list[Any]], units_row: list[Any] | None) -> list[str]:
    """Blank names stay blank; repeats are numbered."""
    names = [text.as_text(cell) for cell in name_rows[0]]
    for cells in name_rows[1:]:
        group = ""
        for index, lower in enumerate(map(text.as_text, cells)):
            group = names[index] or group
            if not text.is_gap(lower) and lower != group:
                names[index] = f"{group} {lower}".strip()
    for index, unit in enumerate(map(row_kinds.stated_unit, units_row or ())):
        if names[index] and unit and unit != names[index] and not units.are_same(unit, heading(names[index]).unit):
            names[index] += f" ({unit})"
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        while name and seen[names[index]]:
            seen[name] += 1
            names[index] = f"{name} #{seen[name]}"
        seen[names[index]] = 1
    _refuse_tables_side_by_side(names, name_rows[0])
    return names


def _refuse_tables_side_by_side(names: list[str], top: list[Any]) -> None:
    """Holes may repeat a name or two. A second table repeats the first name, and most of the others."""
    named = [text.key(re.sub(r" #\d+$", "", name)) for name in names if name]
    counts = Counter(named)
    repeated = [name for name in counts if counts[name] > 1]
    if len(repeated) > 1 and (
        len(repeated) == len(counts) or (named[0] in repeated and 2 * len(repeated) > len(counts))
    ):
        raise InputError(
            f"The header names {filled(top)[0]!r} and other columns twice, as two tables side by side do. "
            "Put one table below the other."
        )
