"""Dates and times, which order rows but are never features."""

import datetime
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from firedamp.errors import InputError
from firedamp.tables import text
from firedamp.tables.cells import Cells

_DATE_NAME = re.compile(r"(?<![a-z])(?:date|datetime|timestamp)(?![a-z])|日期")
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


def _readings(cells: Cells, name: str, orders: Sequence[str] = ("mdy", "dmy")) -> list[pd.Series]:
    """The column as numbers, or as times with a date's three numbers taken in each of ``orders``."""
    column = cells.frame[name]
    if not holds_dates(column) and cells.holds_numbers(name):
        return [pd.Series(cells.readings(name).values)]
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    spelled = pd.Series([_in_plain_form(text.folded(cell)) for cell in distinct])
    return [_parse(spelled, order).take(codes) for order in orders]


def _in_plain_form(spelled: str) -> str:
    """Write 24年3月5日 早班 as 2024-3-5."""
    spelled = re.sub(r"^(\d\d)年", r"20\1年", spelled)
    spelled = re.sub(r"(\d+)[时点]", r"\1:00", re.sub("[日号]", " ", re.sub(r"[年月](?=\s*\d)", "-", spelled)))
    return re.sub(r"[^\x00-\x7f].*", "", spelled).strip().upper()


def holds_day_serials(name: str, values: np.ndarray) -> bool:
    """Whether a column of numbers is dates: by its name, or by a vaguer name and a spreadsheet's day numbers."""
    name = name.casefold()
    is_serial = bool(((values > 30_000) & (values < 60_000)).all())
    return bool(_DATE_NAME.search(name) or (is_serial and re.search("time|day|时间", name)))


def likely_ranks(cells: Cells, name: str) -> np.ndarray | None:
    """As ``ranks_in_time``, for a column that nobody has named; ``None`` if it holds no dates.

    An empty cell takes the date above it. Day, month and year are taken the way that puts the rows most in order.
    """
    typed = cells.frame[name].map(text.as_text, na_action="ignore").replace("", None)
    if not holds_dates(cells.frame[name]):
        values = cells.readings(name, cells.own_unit(name)).values if cells.holds_numbers(name) else np.empty(0)
        values = values[~np.isnan(values)]
        is_numbered = len(values) and (holds_day_serials(name, values) or are_day_numbers(values))
        if not is_numbered and not _DATE_NAME.search(name.casefold()):
            return None
    elif typed.dropna().str.match(r"\d\d?:\d\d").all():  # the time of day starts again each night
        return None
    readings = [
        times for times in _readings(cells, name, ("mdy", "dmy", "ymd")) if times.count() >= 0.9 * typed.count() > 0
    ]
    as_filed = pd.factorize(typed.ffill().bfill())[0]
    if not readings:
        return as_filed
    ranks = (times.ffill().bfill().rank(method="dense").to_numpy() for times in readings)
    best = min(ranks, key=lambda rank: np.abs(np.diff(rank)).sum())
    steps = np.sign(np.diff(best)[np.diff(best) != 0])
    # With no year, a log that runs past New Year seems to jump back. Then the file's own order is the true one.
    if len(steps) and abs(steps.mean()) > 0.6 and not typed.str.contains(r"\d{4}").any() and len(set(steps)) > 1:
        return as_filed if steps.mean() > 0 else as_filed.max() - as_filed
    return best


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


def _parse(spelled: pd.Series, order: str) -> pd.Series:
    """Rewrites dates of three numbers year first, since pandas would swap them row by row to make them fit."""

    def year_first(match: re.Match[str]) -> str:
        year, month, day = (match[1 + order.index(part)] for part in "ymd")
        century = "" if len(year) > 2 else "20" if int(year) < 70 else "19"
        return f"{century}{year:0>2}-{month:0>2}-{day:0>2}" if int(month) <= 12 and len(day) < 3 else "?"

    rewritten = spelled.map(
        lambda cell: re.sub(r"^(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{2})(?!\d)", year_first, cell)
    )
    return pd.to_datetime(rewritten, format="mixed", errors="coerce", utc=True)
