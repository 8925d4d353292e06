"""Dates and times, which order rows but are never features."""

import datetime
import re

import numpy as np
import pandas as pd

from firedamp.errors import InputError
from firedamp.tables import text
from firedamp.tables.cells import Cells

_DATE_NAME = re.compile(r"(?:.*[ _\-.])?(?:date|datetime|timestamp)|.*日期")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:[a-z]+,? )?(?:\d{4}([-/.]) ?\d{1,2}\1 ?\d{1,2}|\d{1,2}([-/.]) ?\d{1,2}\2 ?(?:\d{4}|\d{2})(?!\d)"
    r"|\d{4}[-/]\d{1,2}$"
    rf"|\d+年\d+月|\d+月\d+|\d{{1,2}}:\d{{2}}|\d{{1,2}}(?:st|nd|rd|th)?[- ]?{_MONTH}|{_MONTH}[- ]\d).*"
)


def holds_dates(cells: pd.Series) -> bool:
    if cells.dtype.kind in "Mm":
        return True
    sample = [cell for cell in cells.dropna().head(300) if not text.is_gap(cell)]
    found = sum(
        isinstance(cell, datetime.date | datetime.time) or bool(_DATE.fullmatch(text.folded(cell))) for cell in sample
    )
    return 2 * found > len(sample)


def are_day_numbers(values: np.ndarray) -> bool:
    """Such as 20241007."""
    year, month, day = values // 10_000, values // 100 % 100, values % 100
    return bool(((year >= 1950) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _readings(cells: Cells, name: str) -> list[pd.Series]:
    """The column as numbers, or as times both with the month first and with the day first."""
    column = cells.frame[name]
    if not holds_dates(column) and cells.holds_numbers(name):
        return [pd.Series(cells.readings(name).values)]
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    spelled = pd.Series(
        [re.sub("[年月]", "-", text.folded(cell)).replace("日", " ").strip().upper() for cell in distinct]
    )
    return [_parse(spelled, day_first).take(codes) for day_first in (False, True)]


def is_named_as_date(name: str) -> bool:
    return bool(_DATE_NAME.fullmatch(name.casefold()))


def likely_ranks(cells: Cells, name: str) -> np.ndarray | None:
    """As ``ranks_in_time``, for a column that nobody has named; ``None`` if it does not date most of the rows.

    An empty cell takes the date above it. Day and month are taken the way that puts the rows most in order.
    """
    filled = cells.frame[name].dropna().map(text.as_text).loc[lambda typed: typed != ""]
    if not holds_dates(cells.frame[name]):
        values = cells.readings(name, cells.own_unit(name)).values if cells.holds_numbers(name) else np.full(1, np.nan)
        if np.isnan(values).all() or not (is_named_as_date(name) or are_day_numbers(values[~np.isnan(values)])):
            return None
    elif filled.str.match(r"\d\d?:\d\d").all():  # the time of day starts again each night
        return None
    readings = [times for times in _readings(cells, name) if times.count() >= 0.9 * len(filled) > 0]
    ranks = [times.ffill().bfill().rank(method="dense").to_numpy() for times in readings]
    return min(ranks, key=lambda rank: np.abs(np.diff(rank)).sum(), default=None)


def ranks_in_time(cells: Cells, name: str) -> np.ndarray:
    """Equal times have equal ranks. Day and month are told apart by the whole column, or not at all."""
    column, readings = cells.frame[name], _readings(cells, name)
    complete = [times.rank(method="dense").to_numpy() for times in readings if times.notna().all()]
    if not complete:
        row = int(max(readings, key=pd.Series.count).isna().to_numpy().argmax())
        raise InputError(f"Row {column.index[row]}, column {name!r}: cannot read {column.iloc[row]!r} as a time.")
    if not np.array_equal(complete[0], complete[-1]):
        raise InputError(
            f"Column {name!r} has dates such as {column.iloc[0]!r}, in which day and month could be either way round. "
            "Write them year first, or sort the rows and use --split order."
        )
    return complete[0]


def _parse(spelled: pd.Series, day_first: bool) -> pd.Series:
    """Rewrites day and month dates year first, since pandas would swap the two row by row to make them fit."""
    day, month = (1, 2) if day_first else (2, 1)

    def year_first(match: re.Match[str]) -> str:
        year = int(match[3]) + (2000 if int(match[3]) < 70 else 1900 if int(match[3]) < 100 else 0)
        return f"{year}-{match[month]:0>2}-{match[day]:0>2}" if int(match[month]) <= 12 else "?"

    rewritten = spelled.map(
        lambda cell: re.sub(r"^(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{2})(?!\d)", year_first, cell)
    )
    return pd.to_datetime(rewritten, format="mixed", errors="coerce", utc=True)
