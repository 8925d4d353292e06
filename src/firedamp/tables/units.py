"""Units as mine staff write them, and their conversion by Pint.

A unit is kept as the text that was typed. Pint's own parser does not read that text: it would not know mpa or
兆帕, and would take many a plain word for a unit. So the spellings are listed here, in lower case.
"""

import functools
import re
from collections import defaultdict
from typing import Any

import numpy as np

from firedamp.errors import InputError
from firedamp.tables import text

# Pint's name for each, and its spellings. A bare number is often in one of these.
_CUSTOMARY = {
    "pascal": "pa 帕",
    "megapascal": "mpa 兆帕",
    "millimeter_Hg": "mmhg 毫米汞柱",
    "meter": "m 米 metre metres meter meters",
    "liter": "l 升",
    "milliliter": "ml cc 毫升",
    "metric_ton": "t 吨 ton tons tonne tonnes",
    "kilogram": "kg 千克 公斤",
    "gram": "g 克",
    "milligram": "mg 毫克",
    "second": "s sec 秒",
    "minute": "min 分 分钟",
    "hour": "h hr 小时",
    "day": "d day days 天 日",
    "percent": "% pct percent vol% vol.% %vol %v/v %ch4",
    "ppm": "ppm ppmv",
    "degree_Celsius": "°c degc 摄氏度",
    "degree": "° deg 度",
    "joule": "j 焦",
    "hertz": "hz",
    "kilowatt": "kw",
    "kilowatt_hour": "kwh",
    "kilonewton": "kn",
    "decibel": "db",
    "revolutions_per_minute": "rpm",
}
# These are another scale of one above, so a bare number cannot be presumed to be in them.
_UNUSUAL = {
    "hectopascal": "hpa 百帕",
    "kilopascal": "kpa 千帕",
    "gigapascal": "gpa",
    "bar": "bar 巴",
    "millibar": "mbar",
    "atmosphere": "atm",
    "psi": "psi",
    "torr": "torr",
    "force_kilogram": "kgf",
    "millimeter_H2O": "mmh2o mmh20 mmwc mmwg mmw.g. mmwater mmaq 毫米水柱",
    "centimeter_H2O": "cmh2o cmwc 厘米水柱",
    "meter_H2O": "mh2o 米水柱",
    "inch_H2O": "inh2o inwc inwg",
    "inch_Hg": "inhg",
    "millimeter": "mm 毫米",
    "centimeter": "cm 厘米",
    "decimeter": "dm",
    "kilometer": "km 千米 公里",
    "foot": "ft feet",
    "inch": "inch inches",
    "yard": "yd yards",
    "pound": "lb lbs",
    "kilometric_ton": "kt",
    "permille": "\u2030",
    "degree_Fahrenheit": "°f degf",
    "kilojoule": "kj",
    "megajoule": "mj",
}
_SPELLINGS = {spelling: name for name, spellings in (_CUSTOMARY | _UNUSUAL).items() for spelling in spellings.split()}
_SYMBOL = "|".join(map(re.escape, sorted(_SPELLINGS, key=len, reverse=True)))
_FACTOR = re.compile(rf"({_SYMBOL})(-1|-?(?:0\.5|[2-4]))?")
_REWRITES = {
    r"1[/\u2044]2": "0.5",
    r"[\s,·]*\b(?:daf|csw)$": "",  # the basis of a gas content
    r"(m3/)mg\b": r"\1t",
    r"\u221a(\w+)": r" \g<1>0.5",
    r"(?:\^|\*\*)[({]?(-?[\d.]+)[)}]?": r"\1",
    r"[·\u22c5*]?\(([^()]+)\)-1": r"/\1",
    r"每|\bper\b": "/",
    r"立方米|\bnm3": "m3",
    r"\bcfm\b": "ft3/min",
}
_TIMES = re.compile(r"[\s·\u22c5\u2022\u2219\u30fb*\u00d7()\[\]]+|\.(?!5)")
# Such as "x10 Pa": plainly a unit, though not one that can be read.
_SIGN_OF_A_UNIT = re.compile(
    r"[\u00d7x*]\s*10|10\s*\^|^10|万|%|pa\b|\b(?:mm|cm|km|kg|ml|bar|ppm|water|h2o)\b|水柱|w\.g"
)
_K1 = "gram**-1*milliliter*minute**-0.5"


@functools.lru_cache(maxsize=1000)
def expression(typed: str) -> str | None:
    """Pint's expression for a unit, or ``None`` if the text is not one. All that follows a slash divides.

    >>> expression("m³/t") == expression("m3·t-1") == expression("立方米/吨")
    True
    """
    spelled = text.folded(re.sub(r"\bMg\b", "t", typed)).replace("\u2212", "-")
    if (whole := "".join(spelled.split())) in _SPELLINGS:
        return _SPELLINGS[whole]
    for pattern, plain in _REWRITES.items():
        spelled = re.sub(pattern, plain, spelled)
    if re.search(r"\w\(", spelled):  # a symbol and its unit, as in H(m)
        return None
    above, slash, below = spelled.partition("/")
    powers: defaultdict[str, float] = defaultdict(float)
    for part, sign in [(above, 1), (below.replace("/", " "), -1)] if slash else [(above, 1)]:
        for written in [factor for factor in _TIMES.split(part) if factor] or [""]:
            if (factor := _FACTOR.fullmatch(written)) is None:
                return None
            powers[_SPELLINGS[factor[1]]] += sign * float(factor[2] or 1)
    terms = [name if power == 1 else f"{name}**{power:g}" for name, power in sorted(powers.items()) if power]
    return "*".join(terms) or "dimensionless"


def looks_like_unit(typed: str) -> bool:
    return expression(typed) is not None or bool(_SIGN_OF_A_UNIT.search(text.folded(typed)))


def is_customary(typed: str) -> bool:
    known = expression(typed)
    return known is not None and not set(re.findall(r"\w+", known)) & set(_UNUSUAL)


def are_same(one: str, other: str) -> bool:
    return (expression(one) or text.key(one)) == (expression(other) or text.key(other))


@functools.cache
def _registry() -> Any:
    import pint  # half a second, which a table in the usual units never pays

    return pint.UnitRegistry()


def convert(values: Any, source: str, target: str) -> np.ndarray:
    if are_same(source, target):
        return np.asarray(values)
    known: tuple[str | None, ...] = expression(source), expression(target)
    if _K1 in known:
        # K1 is the gas that a gram gives off in the first minute, so forms often drop or garble its min^0.5.
        known = tuple(one and re.sub(r"\*minute(?:\*\*-?[\d.]+)?", "", one) for one in known)
    if None not in known:
        import pint

        try:
            return np.asarray(_registry().Quantity(np.asarray(values, np.float64), known[0]).to(known[1]).magnitude)
        except pint.PintError:
            pass
    raise InputError(f"{source!r} cannot be converted to {target!r}")


def can_convert(source: str, target: str) -> bool:
    try:
        convert(1.0, source, target)
    except InputError:
        return False
    return True
