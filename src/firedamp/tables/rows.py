"""What a file is read into before its layout is known."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow

HEAD_ROWS = 200


class Row(NamedTuple):
    number: int
    cells: list[Any]

    def rows(self) -> list["Row"]:
        return [self]


class Run(NamedTuple):
    """Consecutive lines of equal width from line ``first`` on, kept as columns of text and so read in bulk."""

    first: int
    table: pyarrow.Table

    def rows(self) -> list[Row]:
        by_row = zip(*(column.to_pylist() for column in self.table.columns), strict=True)
        return [Row(number, list(cells)) for number, cells in enumerate(by_row, self.first)]

    def split(self, count: int) -> tuple["Run", "Run"]:
        return Run(self.first, self.table[:count]), Run(self.first + count, self.table[count:])


class Source(NamedTuple):
    """A ``delimited`` row with more cells than the header has slipped; a sheet's row cannot."""

    parts: Iterator[Row | Run]
    delimited: bool
