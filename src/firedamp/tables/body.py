"""Account for every row under the header.

Each one that is not blank is kept, or kept aside as a total or a note, or is provably a title, header or units row
again. The header of a second table realigns the rows below it. Anything else is refused by its number.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from firedamp.errors import InputError, quoted
from firedamp.tables import header, row_kinds, text
from firedamp.tables.blocks import HEAD_ROWS, Block, Row, Source
from firedamp.tables.delimited import SPACES
from firedamp.tables.names import heading
from firedamp.tables.row_kinds import filled, keys, shape

_PLAIN_NUMBER = r" *[-+]?[0-9][0-9.,]* *"
_SUMMARY = rf"(?i)\s*(?:{row_kinds.TOTAL_WORDS}|{row_kinds.STATISTIC_WORDS})?[\s:\x{{ff1a}}]*"


class Part(NamedTuple):
    """Rows in the columns of the first header. ``aside`` marks totals and notes."""

    frame: pd.DataFrame
    aside: np.ndarray


class _Kind(Enum):
    DATA = auto()
    ASIDE = auto()
    NOT_A_ROW = auto()


class Body:
    """The column ``names``, and by iteration the rows. ``wanted`` are names that help to find the header."""

    def __init__(self, source: Source, wanted: Sequence[str] = ()) -> None:
        for block in source.blocks:
            if head := _head(block):
                break
        else:
            raise InputError("The file is empty.")
        self._blocks, self._separator = chain([block], source.blocks), source.separator
        self._header = top = header.find(head, wanted, self._separator == SPACES)
        self._width = max(row.width for row in top.name_rows)
        self.names = top.names[: self._width]
        self._numeric = [column for column in top.numeric if column < self._width]
        self._top_rows = {row.number for row in top.titles + top.name_rows + top.other_rows}
        self._header_words = {_name_of(cell) for row in top.name_rows for cell in filled(row.cells)}
        # Where the table that is being read has each of the first one's columns; -1 if it lacks one.
        self._places = list(range(self._width))
        self._previous = head[0]

    def __iter__(self) -> Iterator[Part]:
        for block in self._blocks:
            kept, aside = np.ones(len(block.frame), bool), np.zeros(len(block.frame), bool)
            alignments, overflowing = {0: self._places}, []
            for place, row in self._rows_to_examine(block):
                kind = self._kind(row, block)
                kept[place], aside[place] = kind != _Kind.NOT_A_ROW, kind == _Kind.ASIDE
                if self._places != next(reversed(alignments.values())):
                    alignments[place] = self._places
                if kind == _Kind.ASIDE:
                    header.refuse_unit_in_prose(row, self.names)
                    overflowing += [row] if self._outside(row) else []
            for start, stop in pairwise([*alignments, len(kept)]):
                rows = start + np.flatnonzero(kept[start:stop])
                if len(rows):
                    unbroken = rows[-1] - rows[0] + 1 == len(rows)  # a slice copies nothing
                    frame = block.frame.iloc[slice(rows[0], rows[-1] + 1) if unbroken else rows]
                    yield Part(self._aligned(frame, alignments[start], overflowing), aside[rows])

    def _aligned(self, frame: pd.DataFrame, places: list[int], overflowing: list[Row]) -> pd.DataFrame:
        """A note that runs past the table's columns is put whole into the first."""
        empty = pd.Series("", frame.index, frame.dtypes.iloc[0])
        aligned = pd.DataFrame({k: frame.get(place, empty) for k, place in enumerate(places)}, copy=False)
        for row in overflowing:
            if row.number in aligned.index:
                whole = (self._separator or " ").join(map(text.as_text, filled(row.cells)))
                aligned.loc[row.number] = [whole, *[""] * (len(places) - 1)]
        return aligned

    def _rows_to_examine(self, block: Block) -> Iterator[tuple[int, Row]]:
        suspects = np.flatnonzero(self._suspects(block))
        for place, row in zip(suspects.tolist(), block.rows(suspects), strict=True):
            yield place, row
            if not self._is_first_order:  # the quick test knows only the first table's columns
                yield from enumerate(block.rows(slice(place + 1, None)), place + 1)
                return

    def _suspects(self, block: Block) -> np.ndarray:
        """All but the rows that are plainly data, which is told for a whole block at once.

        Those are as wide as the header, have a number in the first column of numbers, and start with no total's word.
        """
        frame = block.frame
        if not self._numeric or self._numeric[0] not in frame:
            return np.ones(len(frame), bool)

        def matches(column: int, pattern: str) -> np.ndarray:
            return frame[column].astype("string[pyarrow]").str.fullmatch(pattern).to_numpy(bool)

        suspect = (block.widths != self._width) | ~matches(self._numeric[0], _PLAIN_NUMBER)
        first_named = next(column for column, name in enumerate(self.names) if name)
        if first_named != self._numeric[0] and first_named in frame:
            suspect |= matches(first_named, _SUMMARY)
        suspect |= frame.index <= self._header.last_row
        # The row after a header shows whether it was one.
        return suspect | np.concatenate([[True], suspect[:-1]])

    @property
    def _is_first_order(self) -> bool:
        return self._places == list(range(self._width))

    def _outside(self, row: Row) -> list[Any]:
        """Cells in no column of the table that is being read."""
        if self._is_first_order:
            return filled(row.cells[self._width :])
        return filled([cell for place, cell in enumerate(row.cells) if place not in self._places])

    def _own_cells(self, row: Row) -> list[Any]:
        return [row.cells[place] if 0 <= place < len(row.cells) else "" for place in self._places]

    def _kind(self, row: Row, block: Block) -> _Kind:
        if row.number in self._top_rows or not filled(row.cells):
            return _Kind.NOT_A_ROW
        if row.number < self._header.last_row:
            return _Kind.ASIDE
        previous = self._previous
        if len(set(filled(row.cells))) > 1:  # a section's title may stand between a header and its rows
            self._previous = row
        if self._is_top_row_again(row, previous):
            return _Kind.NOT_A_ROW
        if self._is_summary(row, block) or row_kinds.is_note(row.cells, self._numeric):
            return _Kind.ASIDE
        has_readings = row_kinds.count_readings(row.cells) > 0
        if has_readings:
            self._refuse_unknown_header(previous, row)
        if self._separator == SPACES and row.width != len(self._places) - self._places.count(-1):
            text_columns = len(self.names) - len(self._numeric)
            is_sentence = 2 * len(row_kinds.words(row.cells)) > row.width + text_columns
            if is_sentence or not has_readings:
                return _Kind.ASIDE
            raise InputError(
                f"Row {row.number} has {row.width} cells but the header has {self._width}, and spaces do not show "
                "which is which. Type - for a missing reading, or save the table as CSV."
            )
        if self._outside(row):
            if not has_readings:
                return _Kind.ASIDE
            raise InputError(
                f"Row {row.number} has {len(keys(row.cells))} cells, some of them under no column of its header. "
                "Look for a stray separator or a decimal comma."
            )
        return _Kind.DATA

    def _is_top_row_again(self, row: Row, previous: Row) -> bool:
        """A title, header or units row on a new page, or the header of a second table, which then takes over."""
        top, own = self._header, keys(row.cells)
        if any(own == keys(title.cells) for title in top.titles):
            return True
        for index, names in enumerate(top.name_rows):
            follows_its_groups = index == 0 or keys(previous.cells) == keys(top.name_rows[index - 1].cells)
            if own == keys(names.cells) and follows_its_groups:
                self._places = list(range(self._width))
                return True
        if any(keys(self._own_cells(row)) == keys(other.cells) for other in top.other_rows):
            return True
        readings = row_kinds.count_readings(row.cells)
        if not self._numeric or readings > len(self._numeric) / 2:
            return False
        if len({_name_of(cell) for cell in filled(row.cells)} & self._header_words) > max(1, readings):
            self._places = self._realigned(row)
            return True
        if row_kinds.is_units(row.cells) and row_kinds.words([self._own_cells(row)[k] for k in self._numeric]):
            raise InputError(f"Row {row.number} states other units than the header. Give each table a file of its own.")
        return False

    def _realigned(self, row: Row) -> list[int]:
        """A second table may have the first one's columns in any order, or some of them, but no others."""
        top = self._header.name_rows
        known = keys(top[0].cells) if len(top) == 1 else []
        places, strangers = [-1] * self._width, []
        for place, name in enumerate(keys(row.cells)):
            columns = [column for column, other in enumerate(known) if other == name and places[column] < 0]
            if name and columns:
                places[columns[0]] = place
            elif name:
                strangers.append(row.cells[place])
        if strangers:
            raise InputError(
                f"Row {row.number} starts a second table, whose header differs from the first in {quoted(strangers)}. "
                "Give it the same names and units, or a file of its own."
            )
        return places

    def _could_be_another_header(self, previous: Row, row: Row) -> bool:
        """Whether ``previous`` is neither a part of our own header nor, by any sign, a face."""
        cells = previous.cells
        is_ours = (
            previous.number <= self._header.last_row
            or {_name_of(cell) for cell in filled(cells)} <= self._header_words
            or any(keys(cells) == keys(title.cells) for title in self._header.titles)
            or row_kinds.is_units(cells)
        )
        has_readings = row_kinds.count_readings(cells) > 1 or row_kinds.has_measurement(cells)
        starts_like_row = 0 not in self._numeric and shape(cells[0]) == shape(row.cells[0]) != ""
        names_a_face = starts_like_row and _name_of(cells[0]) not in self._header_words
        return not (is_ours or has_readings or names_a_face or row_kinds.stands_for_readings(row_kinds.words(cells)))

    def _refuse_unknown_header(self, previous: Row, row: Row) -> None:
        """Different words, each above a reading, head a table whose columns may be in any order."""
        if not self._could_be_another_header(previous, row):
            return
        pairs = zip(previous.cells, row.cells, strict=False)
        names = row_kinds.words([name for name, cell in pairs if row_kinds.count_readings([cell])])
        readings = row_kinds.count_readings(row.cells)
        heads_them = len(names) >= readings - 1 and readings >= len(row_kinds.words(row.cells))
        if heads_them and 2 * len(set(names)) > max(2, len(names)):
            raise InputError(
                f"Row {previous.number} has the words {quoted(names, most=3)} above readings, as the header of another "
                "table would. Give that table the same names as the first, or a file of its own."
            )

    def _is_summary(self, row: Row, block: Block) -> bool:
        label = filled(row.cells)[0]
        if not row_kinds.is_statistic(label):
            return row_kinds.is_total(label)
        # "Average" may also be an ordinary value of a text column, and then rows further up have it too.
        place = row.cells.index(label)
        labels = block.frame[place]
        alike = labels.index[labels == label]
        last_filled = labels.index[labels != ""][-1]
        among_numbers = place in [self._places[column] for column in self._numeric]
        return among_numbers or (len(alike) == 1 and last_filled - row.number < 10 and len(labels) > 3)


def _head(block: Block) -> list[Row]:
    rows: list[Row] = []
    for start in range(0, len(block.frame), HEAD_ROWS):
        rows += (row for row in block.rows(slice(start, start + HEAD_ROWS)) if any(map(text.as_text, row.cells)))
        if len(rows) >= HEAD_ROWS // 2:
            break
    return rows


def _name_of(cell: Any) -> str:
    return text.key(heading(text.as_text(cell)).base)
