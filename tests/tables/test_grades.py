import pandas as pd
import pytest

from firedamp import InputError
from firedamp.tables import grades
from firedamp.tables.cells import Cells


def read(names, order=None, safe=None):
    return grades.read(Cells.of(pd.DataFrame({"g": sorted(names) * 3})), "g", order, safe)


@pytest.mark.parametrize(
    ("names", "safe"),
    [
        ("无突出危险 有突出危险", 1),
        ("不突出 突出", 1),
        ("非突出区 突出威胁区 突出危险区", 1),
        ("无冲击 弱冲击 中等冲击 强冲击", 1),
        ("无岩爆 轻微岩爆 中等岩爆 强烈岩爆", 1),
        ("无 弱 中 强", 1),
        ("低风险 一般风险 较大风险 重大风险", 1),
        ("安全 不安全", 1),
        ("None Slight Moderate Intense", 1),
        ("none low high", 1),
        ("Stable Failure", 1),
        ("non-hazardous hazardous", 1),
        ("no_outburst outburst", 1),
        ("green yellow red", 1),
        ("威胁 危险", 0),
        ("弱冲击 中等冲击 强冲击", 0),
        ("低危险 高危险", 0),
        ("Slight Moderate Severe", 0),
    ],
)
def test_words_that_name_the_hazard_order_themselves(names, safe):
    names = names.split()
    assert read(names) == grades.Grades(names, in_sequence=True, ordered=True, safe=names[:safe])


@pytest.mark.parametrize(
    "names",
    [
        "0.1 0.6 1",
        "I II IV IX",
        "Ⅰ级 Ⅱ级 Ⅲ级",
        "一级 二级 三级",
        "no yes",
        "否 是",
        "无 有",
        "low high",
        "低 中 高",
        "A B C",
    ],
)
def test_other_scales_have_a_sequence_but_no_direction(names):
    assert read(names.split()) == grades.Grades(names.split(), in_sequence=True)


def test_spellings_of_a_number_are_one_grade():
    assert read(["1.0", "0,6", "1", "0.10"]).names == ["0.1", "0.6", "1"]


@pytest.mark.parametrize(
    ("names", "order", "safe", "expected"),
    [
        ("1 2 3", None, ["3"], ("3 2 1", True, "3")),
        ("1 2 3", None, ["1.0", "2"], ("1 2 3", True, "1 2")),
        ("1 2 3", None, ["2"], ("1 2 3", False, "2")),
        ("pass fail", None, ["PASS"], ("pass fail", True, "pass")),
        ("x y z", ["Z", "x", "y"], None, ("z x y", True, "z")),
        ("x y z", ["w", "x", "y", "z"], None, ("x y z", True, "")),
        ("weak strong", ["weak", "strong"], None, ("weak strong", True, "")),
        ("威胁 危险", None, ["威胁"], ("威胁 危险", True, "威胁")),
    ],
)
def test_the_users_word_settles_it(names, order, safe, expected):
    found = read(names.split(), order, safe)
    assert (" ".join(found.names), found.ordered, " ".join(found.safe)) == expected


@pytest.mark.parametrize(("order", "safe"), [(None, ["4"]), (None, ["1", "2", "3"]), (["1", "2", "3"], ["3"])])
def test_safe_grades_that_make_no_sense_are_refused(order, safe):
    with pytest.raises(InputError, match="--safe"):
        read(["1", "2", "3"], order, safe)
