"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute

from firedamp.errors import InputError, quoted
from firedamp.tables import text

UNIT = (
    r"%|\u2030|°c?|[mk]?pa|bar|mmhg|[mck]?m|ppm|k?g|t|k?j|m?l|s|h|d|min|米|吨|度"
    r"|(?:m\^?3|m|t|kg|g|mg|ml|l|cm\^?3|km)[/·\u22c5*][\w./()^·\u22c5*\u2212-]+"
)
_NUMBER = re.compile(
    rf"'?(?P<bound><=?|>=?|[\u2264\u2265~\u2248约])?(?P<sign>[-+\u2212\u2013])?(?P<money>[$€£¥])?"
    rf"(?P<digits>[\d.,'\u2019]*\d[.,]?)(?P<power>e[-+]?\d+)?(?P<unit>{UNIT}|[$€£])?"
)
_USUAL = re.compile(r"-?([0-9]{1,99}(?:(\.)[0-9]+)?)")
_BRACKETED = re.compile(r"\((.+)\)|(.+)-")
_SPACED = re.compile(r"\d[.,]?\s+(?!\d{3}(?!\d))[.,]?\d")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\u2019])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,](\d*))?")
_PLAIN = re.compile(r"(\d*)(?:[.,](\d*))?")


class Number(NamedTuple):
    """``mark`` is the decimal mark that the cell shows or implies.

    A cell such as 1,234 is ``ambiguous``: ``value`` takes its mark as decimal, and it may be 1,000 times that.
    """

    value: float
    mark: str = ""
    ambiguous: bool = False
    unit: str = ""
    at_least: bool = False


def parse(cell: Any) -> Number | None:
    """A cell such as ``<0.1`` is read as its bound."""
    if not isinstance(cell, str):
        is_number = isinstance(cell, int | float | np.number | Decimal) and not isinstance(cell, bool)
        return Number(float(cell)) if is_number and math.isfinite(cell) else None
    if usual := _USUAL.fullmatch(cell):
        return Number(float(cell), usual[2] or "", bool(_EITHER.fullmatch(usual[1])))
    spelled, sign = text.key(cell).replace("。", "."), 1
    if bracketed := _BRACKETED.fullmatch(spelled):
        spelled, sign = bracketed[1] or bracketed[2], -1
    match = _NUMBER.fullmatch(spelled)
    if not match or _SPACED.search(cell) or _has_superscript(cell, match):
        return None
    digits, ambiguous = match["digits"], bool(_EITHER.fullmatch(match["digits"])) and not match["power"]
    if plain := _PLAIN.fullmatch(digits):
        whole, fraction, mark = plain[1], plain[2], digits.strip("0123456789")
    elif grouped := _GROUPED.fullmatch(digits):
        fraction = grouped[2]
        whole = re.sub(r"\D", "", digits if fraction is None else digits[: grouped.start(2)])
        mark = "," if grouped[1] == "." else "."
    else:
        return None
    value = float(f"{whole or 0}.{fraction or 0}{match['power'] or ''}")
    if match["sign"] not in (None, "+"):
        sign = -1
    at_least = match["bound"] in (">", ">=", "\u2265")
    return Number(sign * value, mark, ambiguous, match["unit"] or "", at_least) if math.isfinite(value) else None


def _has_superscript(cell: str, match: re.Match[str]) -> bool:
    """Normalising would read 10³ as 103."""
    return not match["unit"] and any(unicodedata.category(character) == "No" for character in cell)


def prevailing_mark(numbers: Iterable[Number | None]) -> str:
    marks = [number.mark for number in numbers if number and not number.ambiguous]
    points, commas = marks.count("."), marks.count(",")
    return "." if points > commas else "," if commas > points else ""


class Readings(NamedTuple):
    """NaN where a cell is empty or ``unreadable``. ``at_least`` marks cells such as ``>10``."""

    values: np.ndarray
    unreadable: np.ndarray
    at_least: np.ndarray


def _all_plain(cells: pd.Series) -> np.ndarray | None:
    """The usual case, in one vectorised call."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(np.float64, na_value=np.nan)
    if not isinstance(cells.dtype, pd.StringDtype):
        return None
    texts = pyarrow.array(cells.array)
    if pyarrow.compute.any(empty := pyarrow.compute.equal(texts, "")).as_py():
        texts = pyarrow.compute.if_else(empty, None, texts)
    try:
        return np.asarray(texts.cast(pyarrow.float64()))
    except pyarrow.ArrowInvalid:
        return None


def read_column(cells: pd.Series, decimal: str = "") -> Readings:
    """``decimal`` is the table's decimal mark, for cells that their own column leaves in doubt."""
    if decimal != "," and (values := _all_plain(cells)) is not None:
        infinite = np.isinf(values)
        return Readings(np.where(infinite, np.nan, values), infinite, np.zeros(len(values), bool))

    codes, distinct = pd.factorize(cells.astype(object).where(cells.notna(), ""))
    numbers = [parse(cell) for cell in distinct]
    if len(units := sorted({number.unit for number in numbers if number and number.unit})) > 1:
        raise InputError(f"Column {cells.name!r} mixes the units {quoted(units)}. Convert it to one.")
    mark = prevailing_mark(numbers) or decimal
    values = np.full(len(numbers), np.nan)
    for index, number in enumerate(numbers):
        if number is None:
            continue
        if number.ambiguous and not mark and number.mark == ",":
            raise InputError(
                f"Row {cells.index[np.argmax(codes == index)]}, column {cells.name!r}: {distinct[index]!r} could be "
                f"{number.value:g} or {number.value * 1000:g}. Say which mark is the decimal one with --decimal."
            )
        grouped = number.ambiguous and mark not in ("", number.mark)
        values[index] = round(number.value * 1000) if grouped else number.value
    unreadable = [number is None and not text.is_gap(cell) for number, cell in zip(numbers, distinct, strict=True)]
    at_least = [number is not None and number.at_least for number in numbers]
    return Readings(values[codes], np.array(unreadable, bool)[codes], np.array(at_least, bool)[codes])


def holds_numbers(cells: pd.Series) -> bool:
    """Numbers are most of its filled cells, or most of its distinct ones: stray words do not make it text."""
    if _all_plain(cells) is not None:
        return True
    counts = cells.dropna().astype(object).value_counts()
    counts = counts[np.array([not text.is_gap(cell) for cell in counts.index], bool)]
    numeric = np.array([parse(cell) is not None for cell in counts.index], bool)
    return bool(counts[numeric].sum() >= counts[~numeric].sum() or numeric.sum() > 2 * (~numeric).sum())
