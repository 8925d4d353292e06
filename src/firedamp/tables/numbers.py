"""One cell as a number, as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from firedamp.tables import text, units

AT_MOST, EXACT, AT_LEAST = -1, 0, 1

_BOUNDS = dict.fromkeys(["<", "<=", "\u2264", "\u2266", "小于"], AT_MOST)
_BOUNDS |= dict.fromkeys([">", ">=", "\u2265", "\u2267", "大于"], AT_LEAST)
_NUMBER = re.compile(
    r"'?(?P<bound><=?|>=?|[\u2264-\u2267~\u2248约]|[大小]于)? ?(?P<sign>[-+\u2212\u2013])? ?[$€£¥]? ?"
    r"(?P<digits>[\d.,'\u2019 ]*\d[.,]?)(?P<power>e[-+]?\d+)? ?(?:[$€£]|(?P<unit>.+))?"
)
_USUAL = re.compile(r"-?([0-9]{1,99}(?:(\.)[0-9]+)?)")
_NEGATIVE_IN_ACCOUNTS = re.compile(r"\(([^()]+)\)|(.+)-")
_SPACED = re.compile(r"\d[.,]? (?!\d{3}(?!\d))[.,]?\d|[.,]\d+ \d")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\u2019])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,](\d*))?")
_PLAIN = re.compile(r"(\d*)(?:[.,](\d*))?")
_BETWEEN_NUMBERS = re.compile(r"(?<=[^\s-])\s*(?:[-/~;、\u2013\u2014\u301c至到]|\bto\b|,\s)\s*(?=[<>]?\d)")
_DATE = re.compile(r"\s*(?:\d{4}[-/]\d\d?[-/]\d|\d\d?[-/]\d\d?[-/]\d{4})")
_LONGEST = 120


class Number(NamedTuple):
    """``mark`` is the decimal mark that the cell shows or implies.

    A cell such as 1,234 is ``ambiguous``: ``value`` takes its mark as decimal, and it may be 1,000 times that.
    A cell such as ``<0.1`` has its ``bound`` for a value.
    """

    value: float
    mark: str = ""
    ambiguous: bool = False
    unit: str = ""
    bound: int = EXACT


def parse(cell: Any) -> Number | None:
    """``None`` unless the whole cell is one number, with at most a bound before it and a known unit after."""
    if not isinstance(cell, str):
        is_number = isinstance(cell, int | float | np.number | Decimal) and not isinstance(cell, bool)
        return Number(float(cell)) if is_number and math.isfinite(cell) else None
    if usual := _USUAL.fullmatch(cell):
        return Number(float(cell), usual[2] or "", bool(_EITHER.fullmatch(usual[1])))
    if len(cell) > _LONGEST:
        return None
    spelled, sign = text.folded(cell).replace("。", "."), 1
    if negative := _NEGATIVE_IN_ACCOUNTS.fullmatch(spelled):
        spelled, sign = negative[1] or negative[2], -1
    match = _NUMBER.fullmatch(spelled)
    if not match or _SPACED.search(match["digits"]) or _has_superscript(cell):
        return None
    unit = match["unit"] or ""
    if unit and not units.expression(unit):
        return None
    digits = match["digits"].replace(" ", "")
    if plain := _PLAIN.fullmatch(digits):
        whole, fraction, mark = plain[1], plain[2], digits.strip("0123456789")
    elif grouped := _GROUPED.fullmatch(digits):
        fraction = grouped[2]
        whole = re.sub(r"\D", "", digits if fraction is None else digits[: grouped.start(2)])
        mark = "," if grouped[1] == "." else "."
    else:
        return None
    value = float(f"{whole or 0}.{fraction or 0}{match['power'] or ''}")
    if not math.isfinite(value):
        return None
    if match["sign"] not in (None, "+"):
        sign = -1
    ambiguous = bool(_EITHER.fullmatch(digits)) and not match["power"]
    as_typed = unicodedata.normalize("NFKC", text.as_text(cell))[-len(unit) :]
    unit = as_typed if as_typed.casefold() == unit else unit
    return Number(sign * value, mark, ambiguous, unit, _BOUNDS.get(match["bound"], EXACT))


def _has_superscript(cell: str) -> bool:
    """Normalising would read 10³ as 103."""
    return any(
        before.isdecimal() and unicodedata.category(character) == "No"
        for before, character in zip(f"0{cell}", cell, strict=False)
    )


def parse_several(cell: Any) -> list[Number]:
    """The numbers of a range or a list, such as 0.6-0.8 or 210/240 Pa; else none. A last unit is that of them all."""
    if not isinstance(cell, str) or len(cell) > _LONGEST or _DATE.match(cell):
        return []
    parts = [parse(part) for part in _BETWEEN_NUMBERS.split(unicodedata.normalize("NFKC", cell))]
    numbers = [number for number in parts if number]
    if len(numbers) < max(2, len(parts)):
        return []
    return [number._replace(unit=number.unit or numbers[-1].unit) for number in numbers]


def is_reading(cell: Any) -> bool:
    return parse(cell) is not None or bool(parse_several(cell))


def prevailing_mark(numbers: Iterable[Number | None]) -> str:
    marks = [number.mark for number in numbers if number and not number.ambiguous]
    points, commas = marks.count("."), marks.count(",")
    return "." if points > commas else "," if commas > points else ""
