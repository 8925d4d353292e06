"""Evidence of what a row is: readings, names, units, a title, a total or a note."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

from firedamp.tables import numbers, text, units
from firedamp.tables.names import heading

TOTAL_WORDS = r"(?:sub|grand) ?totals?|totals?|sum|[合总小] *计"
STATISTIC_WORDS = r"mean|average|avg|min(?:imum)?|max(?:imum)?|median|std|平 *均值?|均值|最[大小]值"
# Signs of an outburst or a fall, which staff write down wherever there is room.
DANGER_WORDS = r"喷孔|顶钻|卡钻|夹钻|冒顶|片帮|煤炮|突出预兆|发生突出|瓦斯超限|blow-?out|roof fall"

_TOTAL = re.compile(rf"(?:{TOTAL_WORDS}):?")
_STATISTIC = re.compile(rf"(?:{STATISTIC_WORDS}):?")
_NOTE = re.compile(r"(?:notes?|source|remarks?|备注|注|说明|制表人?|审核人?):.*")
_DENIAL = re.compile(r"[无未没防]|不$|\b(?:no|not|without)\b(?!\.? ?\d)")
_DENIAL_AFTER = re.compile(r"^[^:]*: ?(?:无|否|no|none)\W*$")
_UNIT_LABELS = {"unit", "units", "单位"}
_NO_UNIT = {*_UNIT_LABELS, "1", "无", "none", "无量纲", "dimensionless"}
_UNIT_IN_PROSE = re.compile(r"(?<![\da-z])(?<!\d )([kh]pa|mbar|psi|[cm]m ?h2o|千帕|毫米水柱)(?![a-z])")
_CAPTION_LABEL = re.compile(r".*:|date|year|month|week|page|mine|shift|printed|日期|年份?|月份?|页码?|班次|矿井")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}.*|\d+年.*")
# What people type in place of a reading. No column is called these.
_IN_PLACE_OF_A_READING = re.compile(
    r"n\.?d\.?|bdl|trace|pending|tbd|missing|broken|failed|error|none|nil|ditto|same|not.*ed|over(?:range)?"
    rf"|.*(?:{DANGER_WORDS}).*|塌孔|停产|检修|放假|未.{{1,3}}|待.{{1,2}}|同上|〃|\"|超限|超标|超量程|故障|正常|异常|无"
)


def filled(cells: Sequence[Any]) -> list[Any]:
    return [cell for cell in cells if text.as_text(cell)]


def keys(cells: Sequence[Any]) -> list[str]:
    """For comparing two rows, whatever their padding."""
    found = [text.key(cell) for cell in cells]
    while found and not found[-1]:
        found.pop()
    return found


def shape(cell: Any) -> str:
    """Equal for one label, and for codes of one kind, such as A and B, or F1 and F12."""
    return re.sub(r"\b[a-z](?![a-z])", "a", re.sub(r"\d+", "0", text.key(cell)))


def count_readings(cells: Sequence[Any]) -> int:
    return sum(map(numbers.is_reading, cells))


def words(cells: Sequence[Any]) -> list[str]:
    return [text.key(cell) for cell in cells if not text.is_gap(cell) and not numbers.is_reading(cell)]


def stands_for_readings(cells: Sequence[Any]) -> bool:
    """Whether any cell is a reading, or a word that is typed for one, such as ND or 喷孔."""
    return any(numbers.is_reading(cell) or _IN_PLACE_OF_A_READING.fullmatch(text.key(cell)) for cell in cells)


def reports_danger(remark: Any) -> bool:
    """Whether some clause names a sign of danger, and does not deny it."""
    clauses = re.split(r"[,;。]|\.\s|但|\bbut\b", text.folded(remark))
    signs = ((clause, re.search(DANGER_WORDS, clause)) for clause in clauses)
    return any(
        sign and not (_DENIAL.search(clause[: sign.start()]) or _DENIAL_AFTER.search(clause[sign.end() :]))
        for clause, sign in signs
    )


def has_measurement(cells: Sequence[Any]) -> bool:
    """Whether any cell starts with a decimal fraction, which neither a date nor a face's number does."""
    return any(re.match(r"\W*\d+[.,]\d+(?![\d.])", text.key(cell)) for cell in cells)


def numbers_the_columns(cells: Sequence[Any], least: int = 3) -> bool:
    """Forms often have a row of 1, 2, 3 and so on."""
    found = [text.key(cell).strip("()") for cell in filled(cells)]
    return len(found) >= least and any(found == [str(k + start) for k in range(len(found))] for start in (0, 1))


def stated_unit(cell: Any) -> str:
    """What a cell in a row of units says: "MPa" for "MPa", "(MPa)" or "P(MPa)", and nothing for "-" or "none"."""
    typed = text.as_text(cell)
    if text.is_gap(cell) or text.key(cell) in _NO_UNIT:
        return ""
    if typed[0] in "([\uff08" and typed[-1] in ")]\uff09":
        return typed[1:-1]
    return typed if units.expression(typed) or not heading(typed).certain else heading(typed).unit


def is_units(cells: Sequence[Any], with_symbols: bool = False) -> bool:
    """A row of dashes, or one with no reading in which a third of the cells are units.

    ``with_symbols`` allows cells such as "P(MPa)", which anywhere but just under a header would be names.
    """
    stated = [cell for cell in cells[1:] if stated_unit(cell)]
    if not stated:
        return all(text.is_dash(cell) or text.key(cell) in _UNIT_LABELS for cell in filled(cells))
    if stands_for_readings([cell for cell in stated if not re.fullmatch(r"10+\D.*", text.key(cell))]):
        return False
    spelled = [stated_unit(cell) if with_symbols else text.as_text(cell) for cell in stated]
    known = [unit for unit in spelled if units.expression(unit)]
    is_bracketed = all(text.key(cell)[0] + text.key(cell)[-1] in ("()", "[]") for cell in stated)
    # Columns may be called d, h or t, so lone letters count only if the first cell does not look like a name.
    has_no_name = not stated_unit(cells[0]) or units.expression(text.as_text(cells[0])) or text.key(cells[0]) == "no."
    has_symbols = spelled != list(map(text.as_text, stated))
    proving = [unit for unit in known if len(unit) > 1 or not unit.isalpha() or has_no_name or has_symbols]
    return is_bracketed or 3 * len(proving) >= len(stated)


def pressure_unit_in(cells: Sequence[Any]) -> str:
    """One that a title or a note gives for the table, as in "All readings in kPa". It would be lost there."""
    found = _UNIT_IN_PROSE.search(" ".join(map(text.folded, cells)))
    return found[1] if found else ""


def is_caption(cells: Sequence[Any]) -> bool:
    """Such as a row of "Printed:" and "2024"."""
    return any(text.key(cell).endswith(":") for cell in cells)


def unlabelled(cells: Sequence[Any]) -> list[Any]:
    """The cells, less dates, years, and whatever follows a label such as "Page" or "Face:"."""

    def is_detail(before: Any, cell: Any) -> bool:
        is_date = isinstance(cell, datetime.date) or _DATE.fullmatch(text.key(cell))
        return bool(
            is_date or re.fullmatch(r"(?:19|20)\d\d", text.key(cell)) or _CAPTION_LABEL.fullmatch(text.key(before))
        )

    return ["" if is_detail(before, cell) else cell for before, cell in zip(["", *cells], cells, strict=False)]


def is_total(label: Any) -> bool:
    return bool(_TOTAL.fullmatch(text.folded(label)))


def is_statistic(label: Any) -> bool:
    return bool(_STATISTIC.fullmatch(text.folded(label)))


def is_note(cells: list[Any], numeric: Sequence[int]) -> bool:
    """A remark in place of a row: one that says so, or a lone text that is no face's name."""
    texts = filled(cells)
    if count_readings(texts) or all(map(text.is_gap, texts)):
        return False
    first = text.key(texts[0])
    is_lone_text = len(set(texts)) == 1 and (
        cells.index(texts[0]) in numeric or len(str(texts[0])) > 24 or re.fullmatch(r"[#*].*\D{4}.*|```\w*", first)
    )
    return bool(is_lone_text or _NOTE.fullmatch(first))
