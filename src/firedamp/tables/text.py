"""Names and labels as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from firedamp.errors import InputError, quoted

_INVISIBLE = dict.fromkeys([*range(9), *range(14, 28), *range(0x200B, 0x2010), 0x2060, 0xFEFF])
_GAPS = {
    "",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "null",
    "-",
    "--",
    "---",
    "\u2013",
    "\u2014",
    "\u2014\u2014",
    "/",
    "\\",
    "?",
}
_GAPS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "<na>", "缺失", "未测"}
_WITH_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")


def as_text(cell: Any) -> str:
    """A cell as it would be shown, on one line."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    shown = str(cell)
    return " ".join((shown if shown.isprintable() else shown.translate(_INVISIBLE)).split())


def key(cell: Any) -> str:
    """Equal for spellings that differ in case, spaces or character width, such as Roman numerals."""
    return "".join(unicodedata.normalize("NFKC", as_text(cell)).casefold().split())


def is_gap(cell: Any) -> bool:
    """``None`` and ``none`` are words: a grade may be called that."""
    return key(cell) in _GAPS


def _name_key(name: str) -> str:
    return re.sub(r"[\W_]", "", key(name)) or key(name)


def without_unit(name: str) -> str:
    match = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", name).strip())
    return match[1] if match else name


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """The one name that is ``wanted`` but for spelling, or for a unit that only one of the two states."""
    if wanted in names:
        return wanted
    for matches in (
        lambda name: key(name) == key(wanted),
        lambda name: _name_key(name) == _name_key(wanted),
        lambda name: _name_key(without_unit(name)) == _name_key(wanted),
        lambda name: _name_key(name) == _name_key(without_unit(wanted)),
    ):
        if found := list(filter(matches, names)):
            return found[0] if len(found) == 1 else None
    return None


def find_name(wanted: str, names: Sequence[str], what: str = "column") -> str:
    if (name := match_name(wanted, names)) is not None:
        return name
    by_key = {key(name): name for name in names}
    nearest = [by_key[close] for close in difflib.get_close_matches(key(wanted), by_key, n=3, cutoff=0.5)]
    hint = f"Did you mean {quoted(nearest, ' or ')}?" if nearest else f"There are: {quoted(names)}."
    raise InputError(f"There is no {what} {wanted!r}. {hint}")
