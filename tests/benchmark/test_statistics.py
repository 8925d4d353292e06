import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from firedamp.benchmark import Comparison, statistics
from firedamp.benchmark.comparison import Optimum
from firedamp.benchmark.runs import Run

VALUES = pd.DataFrame(np.random.default_rng(0).normal([0, -0.5, 2, -2], 1, (12, 4)), columns=list("abcd"))


def run(seed, spent, steps):
    return Run(seed, np.array(list(steps), int), np.array(list(steps.values()), float), spent, np.zeros(1))


@pytest.fixture
def small():
    """One run of "a" stops early, and one of "b" never finds a finite value."""
    a = [run(0, 100, {1: 19, 10: 10.5, 40: 10 + 1e-9}), run(1, 60, {2: 15, 30: 11})]
    return Comparison({"=p": {"a": a, "_b$": [run(0, 100, {5: 12}), run(1, 100, {})]}}, {"=p": Optimum(10)}, 100)


def test_holms_correction_of_a_worked_example():
    corrected = statistics.holm(pd.Series({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005, "e": 0.6}))
    assert corrected.to_dict() == pytest.approx({"a": 0.04, "b": 0.09, "c": 0.09, "d": 0.025, "e": 0.6})


def test_the_signed_rank_test_is_a_count_of_all_signs():
    ranks = stats.rankdata(abs(VALUES["b"] - VALUES["a"]))
    signs = 2 * (np.arange(2**12)[:, None] >> np.arange(12) & 1) - 1
    exact = np.mean(abs(signs @ ranks) >= abs(np.sign(VALUES["b"] - VALUES["a"]) @ ranks))
    table = statistics.describe(VALUES, "a", "signed-rank", 0.05).set_index("method")
    assert table["p_value"]["b"] == pytest.approx(exact)  # the largest, which Holm leaves alone
    assert table["verdict"].to_dict() == {"d": "better", "a": "reference", "b": "no difference", "c": "worse"}


def test_the_rank_sum_test_of_samples_that_do_not_overlap():
    table = statistics.describe(pd.DataFrame({"a": [5, 6, 7, 8], "b": [4, 2, 3, 1]}), "a", "rank-sum", 0.05)
    assert (table["p_value"][0], table["verdict"][0]) == (pytest.approx(2 / 70), "better")
    assert "rank-sum" in table["test"][0]


@pytest.mark.parametrize("test", statistics.TESTS)
def test_ties_and_failed_runs_give_a_p_value(test):
    values = pd.DataFrame({"a": 0.0, "same": 0.0, "failed": [np.inf] * 9})
    table = statistics.describe(values, None, test, 0.05).set_index("method")
    assert (table["p_value"]["same"], table["verdict"]["failed"]) == (1, "worse")
    assert statistics.friedman(values[["a", "same"]], None)["friedman_p"][0] == 1


def test_friedmans_test_is_scipys_with_ties():
    tied = VALUES.round()
    table = statistics.friedman(tied, None)
    assert table["friedman_p"][0] == pytest.approx(stats.friedmanchisquare(*tied.to_numpy().T).pvalue)
    # With two methods, the test against the reference is the sign test's normal form.
    pair = statistics.friedman(pd.DataFrame({"a": [0] * 12 + [2] * 4, "b": 1}), "a")
    assert pair["p_value"][1] == pytest.approx(2 * stats.norm.sf((12 - 8) / 2)) == pair["friedman_p"][1]


def test_results_and_running_times_worked_by_hand(small):
    assert small.runs["best"].tolist() == [0, 1, 2, np.inf]
    assert small.fixed_budget(10).set_index("method")["median"]["a"] == (0.5 + 5) / 2
    times = small.running_times([2, 1, 0.1])
    assert times["ert"].tolist() == [(10 + 30) / 2, (10 + 30) / 2, 40 + 60, 5 + 100, np.inf, np.inf]
    assert times["successes"].tolist() == [2, 2, 1, 1, 0, 0]


@pytest.mark.parametrize(("by_instance", "successes"), [(True, [2, 0]), (False, [1, 0])])
def test_an_unknown_optimum_is_the_best_value_found_on_the_same_instance(by_instance, successes):
    runs = {name: [run(0, 9, {1: value}), run(1, 9, {1: 100 + value})] for name, value in (("a", 0), ("b", 2))}
    times = Comparison({"p": runs}, {"p": Optimum(None, by_instance)}, 9).running_times([1])
    assert times["successes"].tolist() == successes


def test_the_figures_draw_those_numbers(small):
    evaluations, shares = small.plot_distribution([2, 0.1]).axes[0].lines[0].get_data()
    assert [shares[evaluations == count][0] for count in (9, 10, 30, 40)] == [0, 0.25, 0.5, 0.75]
    figure = small.plot_convergence()
    assert figure.axes[0].lines[0].get_ydata()[[9, 29, 99]] == pytest.approx([2.75, 0.75, 0.5])
    assert [text.get_text() for text in figure.legends[0].texts] == ["a", "_b$"]


def test_saved_names_stay_text_and_no_earlier_figure_is_left(small, tmp_path):
    (tmp_path / "convergence.png").touch()
    assert sorted(small.save(tmp_path, ["pdf", "svg"])) == sorted(tmp_path.iterdir())
    assert set(pd.read_csv(tmp_path / "runs.csv")["problem"]) == {"'=p"}
    assert not re.search(b"Type3|CreationDate", (tmp_path / "convergence.pdf").read_bytes())
    assert "_b$" in (tmp_path / "distribution.svg").read_text("utf-8")
