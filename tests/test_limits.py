import pandas as pd
import pytest

from firedamp import InputError
from firedamp.limits.site_file import read_limits
from firedamp.tables.cells import Cells


@pytest.fixture
def judge(tmp_path):
    def run(toml, preset="preset = 'china-2019'", **columns):
        (tmp_path / "limits.toml").write_text(f"{preset}\n{toml}", "utf-8")
        cells = Cells.of(pd.DataFrame(columns))
        outcome, detail, _ = read_limits(tmp_path / "limits.toml", cells).judge(cells)
        return outcome, detail

    return run


@pytest.mark.parametrize(
    ("settings", "indicator", "limit", "article"),
    [
        ("", "gas_pressure", 0.74, 58),
        ("structural_zone = false", "gas_content", 8, 58),
        ("", "gas_content", 6, 58),
        ("structural_zone = true", "gas_content", 6, 58),
        ("", "k1", 0.5, 90),
        ("", "cuttings_l", 5.4, 90),
        ("work = 'longwall'", "cuttings_kg", 6, 93),
        ("work = 'uncovering-dry'", "delta_h2", 200, 88),
        ("work = 'uncovering-wet'", "delta_h2", 160, 88),
        ("work = 'uncovering-wet'", "k1", 0.4, 88),
        ("limits.delta_h2.unit = 'kPa'", "delta_h2", 0.2, 90),
        ("limits.k1 = 0.35", "k1", 0.35, 90),
    ],
)
def test_a_reading_equal_to_the_limit_is_dangerous(judge, settings, indicator, limit, article):
    verdict, detail = judge(f"{settings}\n[columns]\n{indicator} = 'x'", x=[limit, limit - 0.001])
    assert verdict.tolist() == ["limit reached", "no limit reached"]
    assert f"article {article}" in detail[0]


def test_the_worst_hole_counts_and_a_gap_is_not_assessed(judge):
    verdict, _ = judge(
        "columns.k1 = ['a', 'b']", a=["0.1", "0.1", "", ">0.3", ">0.6"], b=["0.6", "", "0.7", "0.1", "0.1"]
    )
    assert verdict.tolist() == ["limit reached", "not assessed", "limit reached", "not assessed", "limit reached"]


@pytest.mark.parametrize(
    "toml",
    [
        "",
        "columns.k2 = 'x'",
        "columns.k1 = 'y'",
        "columns.k1 = []",
        "k1 = ",
        *(
            f"columns.k1 = 'x'\n{line}"
            for line in ("limits.k2 = 1", "limits.k1 = nan", "wrok = 'heading'", "structural_zone = 'no'")
        ),
    ],
)
def test_a_mistake_never_switches_an_alarm_off_silently(judge, toml):
    with pytest.raises(InputError, match=r"limits\.toml"):
        judge(toml, x=[1])


def test_a_lower_limit_is_reached_from_above(judge):
    toml = "columns.air = 'v'\nlimits.air = { lower_limit = 0.25, limit = 4, unit = 'm/s' }"
    verdict, detail = judge(toml, v=["1", "0.25", "12 m/min", "4", ">0.5", "<1", "-999", "0.2-0.6"])
    reached, unknown = "limit reached", "not assessed"
    assert verdict.tolist() == ["no limit reached", reached, reached, reached, unknown, unknown, unknown, reached]
    assert detail[2] == "v is 0.2, lower limit 0.25 m/s (site value)"


def test_a_face_is_in_a_structural_zone_unless_it_is_shown_not_to_be(judge):
    toml = "structural_zone = { column = 'd', within = 10 }\ncolumns.gas_content = 'gas'"
    distances = ["11", ">10.5", "0.02 km", "10", "<20", "", "5-40", "near", "-999", "900 cm"]
    verdict, _ = judge(toml, gas=[7] * 10, d=distances)
    assert verdict.tolist() == ["no limit reached"] * 3 + ["limit reached"] * 7


def test_a_regulation_is_used_and_cited_only_if_it_was_chosen(judge):
    assert judge("columns.k1 = 'x'\nlimits.k1 = 0.4", preset="", x=[0.5])[1][0] == "x is 0.5, limit 0.4 (site value)"
    with pytest.raises(InputError, match="choose a preset"):
        judge("columns.k1 = 'x'", preset="", x=[0.5])


def test_a_limit_with_no_unit_cannot_clear_a_reading_that_has_one(judge):
    verdict, _ = judge("columns.co = 'x'\nlimits.co = 24", x=["1", "1", "0.5 %"])
    assert verdict.tolist() == ["no limit reached", "no limit reached", "not assessed"]


def test_bare_readings_far_below_their_limit_need_their_unit_stated(judge):
    with pytest.raises(InputError, match="may be in another unit"):
        judge("columns.delta_h2 = 'dh2'", dh2=[0.1, 0.35])
    for name in ("dh2 (kPa)", "dh2_kPa", "dh2/kPa"):
        verdict, _ = judge(f"columns.delta_h2 = '{name}'", **{name: [0.1, 0.35]})
        assert verdict.tolist() == ["no limit reached", "limit reached"]
