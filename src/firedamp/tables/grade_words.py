"""What the names of grades say about their severity."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from firedamp.tables import numbers

_NONE, _PRESENT = 0, 5


def _ranked(*levels: str) -> dict[str, int]:
    """Words from the least to the most. Those in one string rank equal."""
    return {word: rank for rank, words in enumerate(levels) for word in words.split()}


# These measure whatever the column asks, which may be safety as well as danger.
_AMOUNTS = _ranked(
    "none nil no false negative n 无 否",
    "verylow 极低 很低",
    "low weak light small 低 弱 小 轻 较低 较弱 较小",
    "一般",
    "moderate medium mid middle 中 中等 中度 较大 较高",
    "high strong major large heavy yes true positive y 高 强 大 重 是 有",
    "veryhigh verystrong 很高 很强",
    "极高 极强 特大",
)
# These are said of a hazard alone.
_SEVERITIES = _ranked(
    "safe stable normal green 安全 稳定 正常 绿色",
    "",
    "slight minor mild blue 轻微 轻度 蓝色",
    "yellow 黄色",
    "warning threat threatened amber orange 威胁 预警 警告 橙色",
    "unsafe unstable abnormal failure failed alarm red 不安全 不稳定 异常 失稳 破坏 报警 红色",
    "severe serious intense violent 严重 强烈 重大 重度",
    "extreme critical",
)
_HAZARD = re.compile(
    r"煤与瓦斯|突出|冲击地压|冲击|岩爆|危险|风险|灾害|倾向|发生"
    r"|(?:out|rock|coal)?bursts?|hazard(?:ous)?|danger(?:ous)?|risky?|prone"
)
_NEGATION = re.compile(r"[无非不未没]有?(?:威胁)?|no[nt]?(?:threat(?:ened)?)?|none|without|free")
_FILLER = re.compile(
    r"[-_ ]|(?:性|区域?|级|型|类|工作面|煤层|zone|level|grade|class)$|^(?:level|grade|class|第)|^具?有(?=.)"
)
_NUMERALS = [
    "i ii iii iv v vi vii viii ix x".split(),  # noqa: SIM905
    list("一二三四五六七八九十"),
    list("abcdefgh"),
]


class Meaning(NamedTuple):
    """``calm`` is whether the grade raises no alarm, given that it is the lowest and that rank means danger."""

    rank: float
    names_hazard: bool
    calm: bool


def meaning(key: str) -> Meaning | None:
    """Of a grade that is written in words; ``None`` if they are not known."""
    bare = _FILLER.sub("", key)
    rest = _FILLER.sub("", _HAZARD.sub("", bare))
    if _NEGATION.fullmatch(rest) and bare not in _AMOUNTS:
        return Meaning(_NONE, True, True)
    if rest in _SEVERITIES:
        return Meaning(_SEVERITIES[rest], True, _SEVERITIES[rest] == _NONE)
    if rest != bare and not rest:
        return Meaning(_PRESENT, True, False)
    if rest not in _AMOUNTS:
        return None
    # A low risk is the usual name for the calm grade. A weak or low hazard is still a hazard.
    is_low = rest in ("low", "verylow", "低", "极低", "很低") and bare.removeprefix(rest) in ("", "risk", "风险")
    return Meaning(_AMOUNTS[rest], rest != bare, _AMOUNTS[rest] == _NONE or is_low)


def meanings(keys: Sequence[str]) -> list[Meaning] | None:
    """Of a set of grades, in words, numbers, Roman or Chinese numerals or letters; ``None`` unless all are known."""
    in_words = [found for key in keys if (found := meaning(key))]
    if len(in_words) == len(keys):
        # "None" beside amounts counts a hazard. Beside "yes" it only answers the column's question.
        counts_hazard = {"none", "无"} & set(keys) and not {"yes", "有", "是"} & set(keys)
        return [found._replace(names_hazard=True) if counts_hazard else found for found in in_words]
    bare = [key if numbers.parse(key) else _FILLER.sub("", key) for key in keys]
    values = [number.value for key in bare if (number := numbers.parse(key)) and not number.unit]
    for numerals in _NUMERALS:
        if set(bare) <= set(numerals):
            values = list(map(numerals.index, bare))
    return [Meaning(value, False, True) for value in values] if len(values) == len(keys) else None
