"""Cells as text, and the spellings that count as one."""

import unicodedata
from typing import Any

_INVISIBLE = dict.fromkeys([*range(9), *range(14, 28), *range(0x200B, 0x2010), 0x2060, 0xFEFF])
_DASHES = {"-", "--", "---", "\u2013", "\u2014", "\u2014\u2014"}
# A formula fails when, for one, the cell that it reads holds a word. So among readings these are words too.
FORMULA_ERRORS = {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
_GAPS = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "/", "\\", "?", "缺失", "未测"}
_GAPS |= _DASHES | FORMULA_ERRORS


def as_text(cell: Any) -> str:
    """A cell as it would be shown, on one line."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    shown = str(cell)
    return " ".join((shown if shown.isprintable() else shown.translate(_INVISIBLE)).split())


def folded(cell: Any) -> str:
    """The text in lower case and in plain characters: full-width letters, Roman numerals and ³ become ASCII."""
    return unicodedata.normalize("NFKC", as_text(cell)).casefold()


def key(cell: Any) -> str:
    """Equal for spellings that differ in case, spaces or character width."""
    return "".join(folded(cell).split())


def is_gap(cell: Any) -> bool:
    """``None`` and ``none`` are words: a grade may be called that."""
    return key(cell) in _GAPS


def is_dash(cell: Any) -> bool:
    return key(cell) in _DASHES
