"""Column names as people type them: the unit that one states, and which name is meant."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from firedamp.errors import InputError, quoted
from firedamp.tables import text, units

# The reader numbers a repeated name as "K1 #2", and pandas as "K1.1".
_REPEAT = re.compile(r"(.+?)(?: ?#\d+|\.\d| ?\(\d\))")
_IN_BRACKETS = re.compile(r"(.+?)[\s/]*[(\[](.+)[)\]]")
_BEFORE_UNIT = re.compile(r"\s*/\s*|,\s*| in |[ _]|(?=%)")
_ALSO_WORDS = {"min", "sec", "hr", "day", "days", "bar", "deg"}
# A short Latin word in brackets may be a unit that is not listed. These are not.
_QUALIFIER = re.compile(r"[^a-z]*|.*\s.*|[a-z]\d*|max|mean|avg|left|right|mid|middle|top|bottom|lab|dry|wet|.{6,}")
_OF_A_HOLE = re.compile(
    r"(?:[\W\d_]|[左中右上下钻孔号第次值一二三四五]|[复实]测|最大|\b[a-e]\b|hole|left|right|mid|middle|max|re-?test|again)*+"
)
_NO_UNIT = {"", "dimensionless", "count", "index", "ratio", "无量纲", "次", "个"}


class Heading(NamedTuple):
    """A name taken apart. ``remark`` is text in brackets that is no unit, as in "K1 (left)".

    A ``unit`` that is not ``certain`` is a mere suffix: ``depth_m`` is in metres, but ``k1_m`` may be the middle hole.
    """

    base: str
    unit: str = ""
    certain: bool = False
    remark: str = ""

    @property
    def may_hide_a_unit(self) -> bool:
        return not _QUALIFIER.fullmatch(text.folded(self.remark))


@functools.lru_cache(maxsize=10_000)
def heading(name: str) -> Heading:
    """Find the unit in "p (MPa)", "p [MPa]", "p/MPa", "p, MPa", "p in MPa" or "p_MPa"."""
    name = unicodedata.normalize("NFKC", re.sub(r" #\d+$", "", name)).strip()
    for mark in _BEFORE_UNIT.finditer(name, 1):
        base, suffix = name[: mark.start()], name[mark.end() :]
        unit = suffix.replace("_", "/")
        if base.count("(") > base.count(")") or suffix[:1] in "([" or not units.expression(unit):
            continue
        if mark[0].strip() in ("/", ",", "in") or len(unit) > 1 or unit in "m%":
            return Heading(base, unit, certain=text.key(unit) not in _ALSO_WORDS and len(unit) > 1)
    if not (bracketed := _IN_BRACKETS.fullmatch(name)):
        return Heading(name)
    base, inside = bracketed[1], bracketed[2].strip()
    # The unit may stand after or before a remark: "K1 (left) (mL/g)", "K1 (mL/g, left)".
    parts = [part.strip() for part in re.split(r"[,;:]|[)\]]\s*[(\[]", inside)]
    for part in parts:
        if units.expression(part):
            others = "".join(f" ({other})" for other in parts if other != part)
            return Heading(base + others, part, certain=text.key(part) != "min")
    if units.looks_like_unit(inside):
        return Heading(base, inside, certain=True)
    return Heading(base, remark="" if text.is_gap(inside) or text.key(inside) in _NO_UNIT else inside)


def _name_key(name: str) -> str:
    return re.sub(r"[\W_]", "", text.key(name)) or text.key(name)


def _without_unit(name: str) -> str:
    parts, number = heading(name), re.search(r" #\d+$", name)
    return _name_key(parts.base + parts.remark + (number[0] if number else ""))


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """The one name that is ``wanted`` but for spelling, units, or a remark that only one of the two has."""
    if wanted in names:
        return wanted
    for matches in (
        lambda name: text.key(name) == text.key(wanted),
        lambda name: _name_key(name) == _name_key(wanted),
        lambda name: _without_unit(name) == _without_unit(wanted),
        lambda name: _name_key(heading(name).base) == _without_unit(wanted),
        lambda name: _without_unit(name) == _name_key(heading(wanted).base),
    ):
        if found := list(filter(matches, names)):
            return found[0] if len(found) == 1 else None
    return None


def repeats_of(name: str, names: Sequence[str], unit: str) -> list[str]:
    """The other names that are ``name`` again: numbered as a repeat, in other letters, or in a unit like ``unit``."""
    own = _without_unit(name)

    def is_repeat(other: str) -> bool:
        numbered, other_unit = _REPEAT.fullmatch(other), heading(other).unit
        if own not in (_without_unit(other), _without_unit(numbered[1] if numbered else other)):
            return False
        return not (unit and other_unit) or units.can_convert(other_unit, unit)

    return [other for other in names if other != name and is_repeat(other)]


def may_be_another_hole(name: str, of: str) -> bool:
    """Whether ``name`` is built on the name ``of``, as "K1-2" is on "K1", or "hole 3" on "hole 1"."""
    own, other = (text.folded(heading(one).base) for one in (name, of))
    is_numbered_alike = len(other) > 3 and re.sub(r"\d+", "0", own) == re.sub(r"\d+", "0", other)
    rest = re.sub(rf"(?<![a-z]){re.escape(other)}(?![a-z])", " ", own) + text.folded(heading(name).remark)
    return is_numbered_alike or (other in own and bool(_OF_A_HOLE.fullmatch(rest)))


def find_name(wanted: str, names: Sequence[str], what: str = "column") -> str:
    if (name := match_name(wanted, names)) is not None:
        return name
    by_key = {text.key(name): name for name in names}
    nearest = [by_key[close] for close in difflib.get_close_matches(text.key(wanted), by_key, n=3, cutoff=0.5)]
    hint = f"Did you mean {quoted(nearest, ' or ')}?" if nearest else f"There are: {quoted(names)}."
    raise InputError(f"There is no {what} {wanted!r}. {hint}")
