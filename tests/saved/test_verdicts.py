"""What may clear a face: grades of a known direction, and forecasts whose interval stays under the limit."""

import numpy as np
import pandas as pd
import pytest

import firedamp
from firedamp.saved.verdict import graded_dangerous
from firedamp.tables.grades import Grades

TODAY = pd.DataFrame({"pressure": [0.25, 0.7], "f": [0.9, 0.2]})


@pytest.fixture
def graded(study, tmp_path):
    """Trains on simulated faces whose grades, from the safest, have these names."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform([0.2, 0.15], [1.1, 0.95], (90, 2)), columns=["pressure", "f"])
    (tmp_path / "limits.toml").write_text("preset = 'china-2019'\ncolumns.gas_pressure = 'pressure'")

    def train(names, *options, by=table["pressure"] / table["f"], limits=("--limits", tmp_path / "limits.toml")):
        labels = pd.qcut(by.reindex(table.index), len(names.split()), labels=names.split())
        return study("classify", table.assign(grade=labels), "grade", *limits, *options)

    return train


def verdicts(tmp_path):
    return firedamp.load(tmp_path / "out").assess(TODAY)["verdict"].tolist()


@pytest.mark.parametrize(
    "names", ["1 2 3", "I II III", "否 是", "low medium high", "无突出危险 有突出危险", "Stable Failure"]
)
def test_a_direction_that_the_words_or_the_indicators_show_is_used(graded, tmp_path, names):
    assert graded(names)["grades"]["safe"] == names.split()[:1]
    assert verdicts(tmp_path) == ["no alarm raised", "alarm"]


@pytest.mark.parametrize(
    "names", ["4 3 2 1", "III II I", "是 否", "高 中 低", "2 1 3", "pass fail", "strong weak none"]
)
def test_any_other_is_refused_until_it_is_told(graded, tmp_path, names):
    assert graded(names).refused("--safe")
    graded(names, "--safe", names.split()[0])
    assert verdicts(tmp_path) == ["no alarm raised", "alarm"]


def test_grades_that_the_indicators_say_nothing_about_are_refused(graded):
    assert graded("1 2", by=pd.Series(np.arange(90) * 37 % 90)).refused("do not clearly support")


def test_safe_grades_at_the_wrong_end_are_questioned(graded):
    assert graded("3 2 1", "--safe", 1).refused("Check --safe")


@pytest.mark.parametrize("names", ["弱冲击 强冲击", "Light Moderate Strong"])
def test_a_weak_hazard_is_not_safe(graded, tmp_path, names):
    graded(names)
    assert verdicts(tmp_path) == ["alarm", "alarm"]


def test_risk_is_spoken_of_only_where_the_direction_is_known(graded, command, tmp_path):
    TODAY.to_csv(tmp_path / "today.csv", index=False)
    results = graded("3 2 1", limits=())
    assert "severe_missed" not in results["validation"]
    assert "risk" not in command("explain", tmp_path / "out", tmp_path / "today.csv").out
    assert graded("3 2 1", "--recall", 0.9, limits=()).refused("--order")
    assert graded("3 2 1", "--safe", 3, limits=())["validation"]["severe_rows"] > 0
    assert "risk 0.9" in command("explain", tmp_path / "out", tmp_path / "today.csv").out
    assert verdicts(tmp_path) == ["no alarm raised", "alarm"]


def test_dangers_that_are_together_more_probable_raise_an_alarm():
    grades, probabilities = Grades(["a", "b", "c"], safe=["a"]), np.array([[0.4, 0.3, 0.3], [0.6, 0.2, 0.2]])
    assert graded_dangerous(grades, probabilities, np.zeros(2, int)).tolist() == [True, False]


@pytest.mark.parametrize(("limit", "side"), [("limit = 0.2, unit = 'm3/s'", 1), ("lower_limit = 8", -1)])
def test_a_forecast_alarms_when_its_interval_reaches_the_limit(study, tmp_path, limit, side):
    rng, target = np.random.default_rng(0), "q (m3/min)"
    table = pd.DataFrame(rng.uniform(1, 2, (3300, 2)), columns=["a", "b"])
    table[target] = 10 * table["a"] - 5 + rng.normal(0, 1, 3300)
    (tmp_path / "limits.toml").write_text(f"columns.emission = 'q'\nlimits.emission = {{ {limit} }}")
    results = study("regress", table[:300], target, "--limits", tmp_path / "limits.toml")
    assert results["limits"]["edition"] == ""
    fresh = table[300:]
    answers = firedamp.load(tmp_path / "out").assess(fresh[["a", "b"]])
    level = 12 if side > 0 else 8
    reaches = answers["upper"] >= level if side > 0 else answers["lower"] <= level
    assert answers["verdict"].tolist() == np.where(reaches, "alarm", "no alarm raised").tolist()
    reached = (side * (fresh[target] - level) >= 0).groupby(answers["chance of limit"] // 0.25).mean()
    np.testing.assert_allclose(
        reached, answers["chance of limit"].groupby(answers["chance of limit"] // 0.25).mean(), atol=0.12
    )
