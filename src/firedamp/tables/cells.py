"""A table's rows as they were typed, and its columns read as numbers or as labels."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from firedamp.errors import InputError, quoted
from firedamp.tables import numbers, readings, text, units
from firedamp.tables.names import heading
from firedamp.tables.readings import Readings


class Labels(NamedTuple):
    """``codes`` has each row's index among the distinct labels, or -1 for a gap.

    ``keys`` are the labels as they are compared, and ``spellings`` as they are most often typed.
    """

    codes: np.ndarray
    keys: list[str]
    spellings: list[str]


def label_key(cell: object) -> str:
    """1, 1.0 and 1,0 are one label, as are "High" and "high."."""
    key = text.key(cell)
    number = numbers.parse(cell) if not key.strip("+-0123456789.,") or isinstance(cell, float) else None
    if number is None:
        return key.rstrip(".。") or key
    return f"{number.value:.7g}" if number.value % 1 else f"{number.value + 0.0:.0f}"


def require_distinct(names: pd.Index) -> None:
    if names.has_duplicates:
        raise InputError(f"Column names repeat: {quoted(names[names.duplicated()])}.")


@dataclass(frozen=True)
class Cells:
    """Rows indexed by their number in the file.

    Attributes
    ----------
    aside : marks the rows that look like totals or notes. They are never learned from, and never assessed.
    decimal : the table's decimal mark, if anything shows it.
    unnamed : the columns that had no name in the header, and were given one.
    panels : the names, in the groups that blank columns separate.
    encoding : that of a text file, unless it is UTF-8.
    """

    frame: pd.DataFrame
    aside: np.ndarray
    decimal: str = ""
    unnamed: list[str] = field(default_factory=list)
    panels: list[list[str]] = field(default_factory=list)
    encoding: str = ""

    @classmethod
    def of(cls, frame: pd.DataFrame, decimal: str | None = None) -> "Cells":
        if decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {decimal!r}.")
        frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
        require_distinct(frame.columns)
        if decimal is None:
            sample = frame.head(100).to_numpy(object).ravel()
            decimal = numbers.prevailing_mark(numbers.parse(cell) for cell in sample if isinstance(cell, str))
        unnamed = [name for name in frame.columns if name.startswith("Unnamed: ")]  # as pandas calls them
        return cls(frame, np.zeros(len(frame), bool), decimal, unnamed)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        return replace(self, frame=self.frame.iloc[rows], aside=self.aside[rows])

    def without_asides(self) -> "Cells":
        return self.take(~self.aside) if self.aside.any() else self

    def column(self, name: str) -> pd.Series:
        """Empty in the rows that are aside, whose words are no readings."""
        return self.frame[name].mask(self.aside) if self.aside.any() else self.frame[name]

    @cached_property
    def _parsed(self) -> dict[str, pd.Series]:
        return {}

    def _for_reading(self, name: str) -> pd.Series:
        if name not in self._parsed:
            self._parsed[name] = readings.as_floats_if_plain(self.column(name), self.decimal)
        return self._parsed[name]

    def holds_numbers(self, name: str) -> bool:
        return readings.holds_numbers(self._for_reading(name))

    def header_unit(self, name: str, expected: str = "") -> str:
        """The unit that the column's name states. A mere suffix counts only if it suits the ``expected`` unit."""
        if noted := self.frame.attrs.get("units", {}).get(name):  # as ``read_table`` leaves them
            return noted
        _, unit, certain, _ = heading(name)
        return unit if certain or not (unit and expected) or units.can_convert(unit, expected) else ""

    def own_unit(self, name: str, expected: str = "") -> str:
        """The column's unit, as its name, else its cells, else ``expected`` give it."""
        in_name, in_cells = self.header_unit(name, expected), readings.prevailing_unit(self._for_reading(name))
        if in_name and in_cells:
            in_name = self.header_unit(name, in_cells)
        return in_name or in_cells or expected

    def readings(self, name: str, usual_unit: str = "", wanted_unit: str = "", learned_as: str = "") -> Readings:
        """In ``wanted_unit``, or else ``usual_unit``, which is also that of numbers whose table states none.

        ``learned_as`` is the column's name in the training table. New text in brackets after it is taken for a unit.
        """
        wanted_unit, parts = wanted_unit or usual_unit, heading(name)
        is_new_unit = learned_as and parts.may_hide_a_unit and text.key(parts.remark) not in text.key(learned_as)
        header_unit = self.header_unit(name, wanted_unit) or (parts.remark if is_new_unit else "")
        found = readings.read_column(self._for_reading(name), self.decimal, header_unit, usual_unit, wanted_unit)
        if found.unreadable.any():
            self._refuse_header_among_rows(name, found.unreadable, header_unit or usual_unit)
        return found

    def _refuse_header_among_rows(self, name: str, unreadable: np.ndarray, unit: str) -> None:
        """Another unit, or another column's name, says that the rows below are not what the header says."""
        others = {text.key(other) for other in self.names if other != name}
        for row, word in self.frame[name][unreadable].map(text.as_text).drop_duplicates().items():
            stated = heading(word).unit if heading(word).certain else word
            is_unit = len(stated) > 1 and not word[:1].isdecimal() and units.looks_like_unit(stated)
            if text.key(word) in others or (is_unit and not units.are_same(stated, unit)):
                raise InputError(
                    f"Row {row}, column {name!r}: {word!r} looks like part of a header. "
                    "Give the table one header, with each column's unit in its name."
                )

    def labels(self, name: str) -> Labels:
        codes, distinct = readings.distinct_cells(self.column(name))
        counts = np.bincount(codes, minlength=len(distinct))
        spellings: dict[str, str] = {}
        keys = [None if text.is_gap(cell) else label_key(cell) for cell in distinct]
        for index in np.argsort(-counts, kind="stable"):
            if (key := keys[index]) is not None:
                spellings.setdefault(key, text.as_text(distinct[index]))
        place = {key: index for index, key in enumerate(sorted(spellings))}
        merged = np.array([-1 if key is None else place[key] for key in keys], np.int64)
        return Labels(merged[codes], list(place), [spellings[key] for key in place])
